// Both directions of one link, at either end. Each item takes effect exactly once and in order, since the receiver
// records its mark together with its effect, and the sender keeps it until it hears that mark.

import type { z } from "zod";
import { statePath } from "../project/layout.ts";
import type { Step } from "../store/journal/steps.ts";
import type { Link, Position } from "../store/links.ts";
import { changeLink, nextSeq } from "../store/links.ts";
import { withQueue } from "../store/locks.ts";
import { errorMessage } from "../system/failure.ts";
import { makeFolder } from "../system/fs/durable.ts";
import type { Arrival } from "./inbound.ts";
import { Inbound } from "./inbound.ts";
import { Outbound } from "./outbound.ts";
import type { Repository } from "./packs.ts";
import { BadPack, keepCommits, present, resolveAll, tidyRefs, unpack } from "./packs.ts";
import type { Envelope, Progress } from "./wire.ts";
import { checked, decoded, envelope, frameHead } from "./wire.ts";

/** An item that has arrived. With a `fault` it must be refused; without an `item` it could not even be read. */
export interface Arrived<In> {
  item: In | undefined;
  commits: string[];
  fault: string | undefined;
}

/** What differs between the home and another machine. */
export interface Side<Out, In> {
  schema: z.ZodType<In>;
  /** Whether git checks each object that arrives. Old history, which only the home sends, often has harmless flaws. */
  isStrict: boolean;
  limitMiB(): number;
  commitsOf(item: Out): string[];
  /** Why an item is refused before its commits are looked at. */
  screen(item: In, commits: string[]): string | undefined;
  /** Called with the queue locked. `link.received` is the item's mark. */
  apply(link: Link<Out>, arrived: Arrived<In>): Step[];
}

/** One connection to the peer. */
export interface Line {
  run: string;
  sendFrame(frame: Uint8Array): Promise<void>;
  /** Tells the peer our `progress`. */
  report(): void;
}

const SHARED_KEPT = 64;
const TIDY_EVERY = 20;

const withShared = (shared: string[], commits: string[]): string[] =>
  present([...commits, ...shared]).slice(0, SHARED_KEPT);

export class Exchange<Out, In> {
  /** Absent while the peer is not heard. */
  line: Line | undefined;
  /** What keeps failing, in each direction. */
  readonly failures = new Map<"sending" | "receiving" | "hub", unknown>();
  private readonly inbound: Inbound;
  private readonly outbound: Outbound;
  private receipt: Position;
  private has: string[] | undefined;
  private readonly running = new Map<string, { isRepeated: boolean; done: Promise<void> }>();
  private refsAdded = TIDY_EVERY - 1;

  constructor(
    private readonly repository: Repository,
    private readonly peer: string,
    public link: Link<Out>,
    private readonly side: Side<Out, In>,
    /** Called when the link has changed by the peer's doing. */
    private readonly onChange: () => void,
  ) {
    const packs = statePath(repository.folder, "packs");
    makeFolder(packs);
    this.inbound = new Inbound(`${packs}/from-${peer}-${link.invite}`);
    this.outbound = new Outbound(`${packs}/to-${peer}-${link.invite}`);
    this.receipt = link.receipted;
  }

  get progress(): Progress {
    const { received, shared } = this.link;
    const isNew = received.seq === 0 && nextSeq(this.link) === 1;
    return { received, arriving: this.inbound.progress, has: this.has ?? (isNew ? shared : undefined) };
  }

  get isIdle(): boolean {
    return this.link.pending.length === 0 && !this.inbound.whole;
  }

  get trouble(): string | undefined {
    return [...this.failures.values()].map(errorMessage)[0];
  }

  /** False if the peer's folder, or ours, is an older copy, or one that has gone another way. */
  isInStep({ received }: Progress): boolean {
    const { receipted, pending } = this.link;
    return [receipted, ...pending].some(({ seq, id }) => seq === received.seq && id === received.id);
  }

  async change(edit: (link: Link<Out>) => Step[]): Promise<void> {
    const { folder: root, signal } = this.repository;
    const changing = (): void => {
      this.link = changeLink(root, this.peer, this.link.invite, edit);
    };
    await withQueue(root, changing, { patienceMs: 5000, signal });
    this.send();
  }

  /** Only for a `progress` that is in step. */
  hear(progress: Progress, isNewRun: boolean): void {
    this.receipt = progress.received;
    this.outbound.hear(progress, isNewRun);
    this.send();
  }

  takeFrame(frame: Uint8Array): void {
    const end = frame.indexOf(0x0a);
    const { value: head } = decoded(frameHead, frame.subarray(0, Math.max(end, 0)));
    if (!head || head.run !== this.line?.run) return;
    try {
      if (head.seq === this.link.received.seq + 1)
        this.inbound.take(head, frame.subarray(end + 1), this.side.limitMiB());
      if (!this.inbound.whole) this.failures.delete("receiving");
    } catch (error) {
      this.failures.set("receiving", error);
    }
    // For a small parcel, the receipt follows at once.
    if (!this.inbound.whole || head.offset > 0) this.line.report();
    if (this.inbound.whole) this.receive();
  }

  /** Takes up again whatever has failed or is overdue. */
  tick(): void {
    this.send();
    if (this.inbound.whole) this.receive();
  }

  /** Resolves once nothing is under way. */
  async settled(): Promise<void> {
    while (this.running.size > 0) await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  /** One of each kind at a time. A call that comes meanwhile has it run once more. */
  private alone(kind: "sending" | "receiving", job: () => Promise<void>): void {
    const running = this.running.get(kind);
    if (running) running.isRepeated = true;
    else {
      const own = { isRepeated: true, done: Promise.resolve() };
      this.running.set(kind, own);
      own.done = (async () => {
        while (own.isRepeated) {
          own.isRepeated = false;
          await job().then(
            () => this.failures.delete(kind),
            (error) => this.failures.set(kind, error),
          );
        }
        this.running.delete(kind);
      })();
    }
  }

  private send(): void {
    if (this.link.pending.length === 0) return;
    this.alone("sending", async () => {
      if (this.receipt.seq > this.link.receipted.seq) await this.dropReceipted(this.receipt);
      const [next] = this.link.pending;
      if (!next || !this.line || next.seq <= this.receipt.seq) return;
      const { repository, side, link } = this;
      await this.outbound.prepare(repository, next, side.commitsOf(next.item), link.shared, side.limitMiB());
      for (const frame of this.line ? this.outbound.frames(this.line.run) : [])
        this.line?.sendFrame(frame).then(
          () => this.failures.delete("hub"),
          (error) => this.failures.set("hub", error),
        );
    });
  }

  private async dropReceipted(receipt: Position): Promise<void> {
    const commits = this.outbound.finish(receipt);
    await this.change((link) => {
      link.pending = link.pending.filter(({ seq }) => seq > receipt.seq);
      Object.assign(link, { receipted: receipt, shared: withShared(link.shared, commits) });
      return [];
    });
    this.onChange();
  }

  private receive(): void {
    this.alone("receiving", async () => {
      const arrival = this.inbound.whole;
      if (!arrival) return;
      const arrived = await this.open(arrival);
      if (arrived) await this.apply(arrival, arrived);
      else arrival.isLacking = true;
      this.line?.report();
      if (this.refsAdded < TIDY_EVERY) return;
      this.refsAdded = 0;
      // It only saves time, and the next one does what this one could not.
      void tidyRefs(this.repository).catch(() => {});
    });
  }

  /** Undefined if the sender must pack it again. */
  private async open(arrival: Arrival): Promise<Arrived<In> | undefined> {
    const { value, fault: unreadable } = decoded(envelope, Buffer.concat(arrival.pieces));
    if (!value) return { item: undefined, commits: [], fault: arrival.fault ?? unreadable };
    const { value: item, fault: malformed } = checked(this.side.schema, value.item);
    const fault = item === undefined ? malformed : (arrival.fault ?? this.side.screen(item, value.commits));
    if (fault) return { item, commits: [], fault };
    try {
      await this.takeCommits(arrival, value);
      return { item, commits: value.commits, fault: undefined };
    } catch (error) {
      if (!(error instanceof BadPack)) throw error;
      if (!value.isGuess || value.problem)
        return { item, commits: [], fault: value.problem ?? `its commits are not whole: ${error.message}` };
      this.has = present(await resolveAll(this.repository, ["HEAD", ...this.link.shared]));
      return undefined;
    }
  }

  private async takeCommits({ size, envelopeSize }: Arrival, { commits }: Envelope): Promise<void> {
    if (commits.length === 0) return;
    if (size > envelopeSize) await unpack(this.repository, this.inbound.packPath, this.side.isStrict);
    await keepCommits(this.repository, commits);
    this.refsAdded += commits.length;
  }

  private async apply({ seq, id }: Position, arrived: Arrived<In>): Promise<void> {
    await this.change((link) => {
      // An attempt that seemed to fail may have been finished from the journal since.
      if (link.received.seq >= seq) return [];
      // Until the first item, a clone's own tips stand there, which the home need not have.
      const shared = seq === 1 && link.receipted.seq === 0 ? [] : link.shared;
      Object.assign(link, { received: { seq, id }, shared: withShared(shared, arrived.commits) });
      return this.side.apply(link, arrived);
    });
    this.inbound.clear();
    this.has = undefined;
    this.onChange();
  }
}
