// Puts a parcel together from its frames. It is not kept through a restart, since its sender still has the item.

import { appendFileSync, truncateSync, writeFileSync } from "node:fs";
import { discard } from "../system/fs/durable.ts";
import { MIB } from "../system/fs/read.ts";
import type { FrameHead, Progress } from "./wire.ts";
import { ENVELOPE_LIMIT } from "./wire.ts";

export interface Arrival extends FrameHead {
  pieces: Uint8Array[];
  /** It is past a limit, and its pack was not stored. */
  fault?: string;
  /** Its pack counted on commits that are not here, and another is awaited. */
  isLacking?: boolean;
}

export class Inbound {
  private current: Arrival | undefined;

  constructor(readonly packPath: string) {}

  get whole(): Arrival | undefined {
    const { current } = this;
    return current && current.offset >= current.size && !current.isLacking ? current : undefined;
  }

  get progress(): Progress["arriving"] {
    const { parcel, offset = 0, isLacking } = this.current ?? {};
    return parcel === undefined ? undefined : { parcel, offset, isLacking };
  }

  /** A frame that is repeated, or that follows a lost one, is ignored. */
  take(head: FrameHead, bytes: Uint8Array, limitMiB: number): void {
    if (this.whole) return;
    if (head.parcel !== this.current?.parcel && head.offset === 0) this.current = { ...head, pieces: [] };
    const { current } = this;
    if (current?.parcel !== head.parcel || current.offset !== head.offset) return;
    const { offset, envelopeSize, size } = current;
    const isTooLarge = envelopeSize > ENVELOPE_LIMIT || size - envelopeSize > limitMiB * MIB;
    const ofEnvelope = envelopeSize > ENVELOPE_LIMIT ? 0 : Math.max(envelopeSize - offset, 0);
    const ofPack = bytes.subarray(isTooLarge ? bytes.length : ofEnvelope);
    if (ofPack.length > 0 && offset <= envelopeSize) writeFileSync(this.packPath, ofPack);
    else if (ofPack.length > 0) {
      // A full disk may have left part of this frame there.
      truncateSync(this.packPath, offset - envelopeSize);
      appendFileSync(this.packPath, ofPack);
    }
    if (ofEnvelope > 0) current.pieces.push(Buffer.from(bytes.subarray(0, ofEnvelope)));
    current.offset += bytes.length;
    // The envelope says whose it is, and so whom to tell.
    if (isTooLarge && ofEnvelope <= bytes.length)
      Object.assign(current, {
        offset: size,
        fault: `it is larger than the limit, which for commits is ${limitMiB} MiB`,
      });
  }

  clear(): void {
    if (this.current && this.current.size > this.current.envelopeSize) discard(this.packPath);
    this.current = undefined;
  }
}
