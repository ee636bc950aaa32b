// Sends one item at a time, as a parcel in frames. Only what the receiver says that it has counts as sent.

import { closeSync, openSync, readSync } from "node:fs";
import type { Position, Spooled } from "../store/links.ts";
import { uptime } from "../system/clock.ts";
import { discard } from "../system/fs/durable.ts";
import { MIB } from "../system/fs/read.ts";
import type { Repository } from "./packs.ts";
import { writePack } from "./packs.ts";
import type { Envelope, FrameHead, Progress } from "./wire.ts";

export const FRAME_BYTES = 128 * 1024;
/** All that one link can have in the hub, and ahead of another machine's mail. */
const WINDOW_BYTES = 8 * FRAME_BYTES;
const RESEND_MS = 3000;

interface Parcel extends Position {
  parcel: string;
  commits: string[];
  envelope: Buffer;
  size: number;
  sent: number;
  confirmed: number;
  movedAt: number;
  patienceMs: number;
}

export class Outbound {
  private current: Parcel | undefined;
  /** What the receiver has just said that it has. */
  private has: string[] | undefined;

  constructor(private readonly packPath: string) {}

  /** The commits that went with the item, if it is the one in hand. */
  finish({ seq }: Position): string[] {
    if (!this.current || this.current.seq > seq) return [];
    const { commits } = this.current;
    this.forget();
    return commits;
  }

  hear({ arriving, has }: Progress, isNewRun: boolean): void {
    const { current } = this;
    const own = arriving?.parcel === current?.parcel ? arriving : undefined;
    if (has && (own?.isLacking || (isNewRun && !own))) {
      this.forget();
      this.has = has;
    } else if (current) {
      const confirmed = Math.min(own?.offset ?? 0, current.size);
      if (confirmed > current.confirmed || isNewRun)
        Object.assign(current, { movedAt: uptime(), patienceMs: RESEND_MS });
      Object.assign(current, { confirmed, sent: isNewRun ? confirmed : Math.max(current.sent, confirmed) });
    }
  }

  async prepare(
    repository: Repository,
    { seq, id, item }: Spooled<unknown>,
    wanted: string[],
    shared: string[],
    limitMiB: number,
  ): Promise<void> {
    if (this.current?.seq === seq) return;
    const { has } = this;
    const { commits, size } = await writePack(repository, this.packPath, wanted, has ?? shared);
    const problem =
      size > limitMiB * MIB
        ? `its commits take ${Math.ceil(size / MIB)} MiB, and maxBundleMiB is ${limitMiB}, so they were not sent`
        : undefined;
    const envelope = Buffer.from(JSON.stringify({ item, commits, isGuess: !has, problem } satisfies Envelope));
    this.current = {
      ...{ seq, id, parcel: crypto.randomUUID(), commits: problem ? [] : commits, envelope },
      ...{ size: envelope.length + (problem ? 0 : size), sent: 0, confirmed: 0 },
      ...{ movedAt: uptime(), patienceMs: RESEND_MS },
    };
  }

  /** Those that are due. After too long without progress, they begin again at what is confirmed. */
  *frames(run: string): Generator<Buffer> {
    const { current } = this;
    if (!current) return;
    if (current.confirmed < current.size && uptime() - current.movedAt > current.patienceMs) {
      // On a slow line the frames may only be late, and each repeat would make them later.
      const patienceMs = Math.min(2 * current.patienceMs, 30_000);
      Object.assign(current, { sent: current.confirmed, movedAt: uptime(), patienceMs });
    }
    while (current.sent < Math.min(current.size, current.confirmed + WINDOW_BYTES)) {
      const { seq, id, parcel, sent: offset, envelope, size } = current;
      const head: FrameHead = { run, seq, id, parcel, offset, envelopeSize: envelope.length, size };
      const pieces = this.piecesAt(current, offset);
      current.sent += pieces.reduce((sum, { length }) => sum + length, 0);
      yield Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), ...pieces]);
    }
  }

  private piecesAt({ envelope, size }: Parcel, offset: number): Buffer[] {
    const start = envelope.subarray(offset, offset + FRAME_BYTES);
    const rest = Buffer.allocUnsafe(Math.min(FRAME_BYTES, size - offset) - start.length);
    if (rest.length === 0) return [start];
    let fd: number | undefined;
    try {
      fd = openSync(this.packPath, "r");
      if (readSync(fd, rest, 0, rest.length, offset + start.length - envelope.length) < rest.length)
        throw new Error(`${this.packPath} was cut short`);
      return [start, rest];
    } catch (error) {
      this.forget();
      throw error;
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  private forget(): void {
    if (this.current) discard(this.packPath);
    [this.current, this.has] = [undefined, undefined];
  }
}
