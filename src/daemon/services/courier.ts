import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { isHandoffName } from "../../protocol/names.ts";
import { sendEditedApprovals } from "../../queue/approval/holds.ts";
import { deliverBurst, type Outcome } from "../../queue/deliver/deliver.ts";
import { recover, unfinishedEntries } from "../../store/journal/journal.ts";
import { withQueue } from "../../store/locks.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { orderKey } from "../../store/mail/mail.ts";
import { scanOutboxes } from "../../store/mail/outboxes.ts";
import { sleep, uptime } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import type { LockWait } from "../../system/fs/lock.ts";
import { exists } from "../../system/fs/read.ts";
import { Stillness } from "../../system/fs/stillness.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import { compareText } from "../../text/wording.ts";
import { HoldWatch } from "../hold-watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";

/** Large enough to share the folder syncs, small enough that agents' commands and urgent mail get their turn. */
const BURST_FILES = 128;
const RETRY_MS = 1000;
/** Mail that follows this closely on a delivery is part of a stream, which is left to gather so that it shares its syncs. */
const STREAM_GAP_MS = 3;
const GATHER_MS = 15;

export type Delivered = Extract<Outcome, { kind: "delivered" }>;

export interface DeliveryListener {
  delivered(outcome: Delivered, project: Project): void;
}

/** Empties the outboxes, lowest priority number first. */
export class Courier implements Service {
  readonly name = "courier";
  /** Mail and new subfolders matter; temporary files do not. */
  readonly bell = new FolderWatch((name) => isHandoffName(name) || !name.includes("."));
  private readonly stillness = new Stillness();
  /** Short by default, so that a process which hogs the queue is soon reported. */
  lockPatienceMs = 1000;
  /** The folders that the last scan looked at. */
  private folders: string[] = [];
  /** Files that are not still, or met a passing fault: when to look at each again. */
  private readonly deferred = new Map<string, { until: number; isFault: boolean }>();
  private holdsDueAt: number | undefined;
  private emptiedAt = Number.NEGATIVE_INFINITY;
  private scanned: Project | undefined;
  private readonly holds = new HoldWatch(this.bell.ring);

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly listeners: DeliveryListener[],
  ) {}

  watched(): string[] {
    const { root, mailboxes } = this.context().project;
    return [...mailboxes.map((mailbox) => mailbox.folder("outbox")), ...this.folders, statePath(root, "held")];
  }

  turn(): Promise<void> {
    return this.drain(() => true);
  }

  isAtRest(): boolean {
    const { project } = this.context();
    const isClear = this.deferred.size === 0 && this.holdsDueAt === undefined && this.log.isUntroubled;
    return isClear && project === this.scanned && unfinishedEntries(project.root).length === 0;
  }

  /** Delivers all that is ready and `wanted`, until none is left or the daemon stops. */
  async drain(wanted: (path: string) => boolean): Promise<void> {
    let queue: MailFile[] = [];
    let rescanAt = 0;
    for (;;) {
      const { project, signal } = this.context();
      if (signal?.aborted) return;
      if (queue.length === 0 || uptime() >= rescanAt) {
        const started = uptime();
        queue = (await this.scan(project)).filter(({ path }) => wanted(path));
        // Scanning takes a fifth of the time at most, which keeps a long backlog linear.
        rescanAt = uptime() + 4 * (uptime() - started);
      }
      if (queue.length === 0) return;
      const isStream = uptime() - this.emptiedAt < STREAM_GAP_MS;
      const burst = queue.splice(0, BURST_FILES);
      const outcomes = await this.guarded(statePath(project.root, "locks"), () =>
        // The roles may change while the lock is awaited.
        withQueue(project.root, () => deliverBurst(this.context().project, burst, this.stillness), this.lockWait),
      );
      if (!outcomes) {
        for (const { path } of burst) this.deferred.set(path, { until: uptime() + RETRY_MS, isFault: true });
        return;
      }
      this.record(outcomes, project);
      // Commands that poll for the lock need a gap to find it free.
      await sleep(queue.length > 0 ? 2 : isStream ? GATHER_MS : 0);
      if (queue.length === 0) this.emptiedAt = uptime();
    }
  }

  /** When the earliest file that is not yet still will be, on the `uptime` clock. */
  dueAt(): number | undefined {
    let earliest = this.holdsDueAt;
    for (const { until, isFault } of this.deferred.values())
      if (!isFault) earliest = Math.min(earliest ?? until, until);
    return earliest;
  }

  /** Finishes journal entries and sends on held mail that was approved by an edit, both of which can add to the outboxes. */
  async catchUp(project: Project): Promise<void> {
    const { root } = project;
    await this.guarded(statePath(root, "journal"), async () => {
      const [stuck] =
        unfinishedEntries(root).length > 0 ? await withQueue(root, () => recover(root), this.lockWait) : [];
      if (stuck) throw new Error(`has an entry that cannot be finished: ${stuck.reason}`);
    });
    const holds = await this.guarded(statePath(root, "held"), async () => {
      const files = this.holds.take(project);
      const outcome = await sendEditedApprovals(project, files, this.stillness, this.lockWait).catch((error) => {
        this.holds.keep(files);
        throw error;
      });
      this.holds.keep(outcome.unsettled);
      return outcome;
    });
    for (const path of holds?.sent ?? []) this.log.write("approved", path);
    this.holdsDueAt = holds?.waitMs === undefined ? undefined : uptime() + holds.waitMs;
  }

  async finish(): Promise<void> {
    this.holds.close();
  }

  private get lockWait(): LockWait {
    return { patienceMs: this.lockPatienceMs };
  }

  private async scan(project: Project): Promise<MailFile[]> {
    await this.catchUp(project);
    const { offers, folders, unreadable } = scanOutboxes(project.mailboxes);
    for (const folder of this.folders) if (!unreadable.some(({ path }) => path === folder)) this.log.resolved(folder);
    for (const { path, reason } of unreadable) this.log.trouble("error", path, reason);
    [this.folders, this.scanned] = [folders, project];

    const present = new Set(offers.map(({ path }) => path));
    for (const path of this.deferred.keys()) if (!present.has(path)) this.settle(path);
    this.stillness.forgetAllBut((path) => present.has(path) || exists(path));
    const now = uptime();
    const ready = offers.filter(({ path }) => (this.deferred.get(path)?.until ?? 0) <= now);
    const keyed = ready.map((offer) => ({ offer, key: orderKey(offer) }));
    return keyed.sort((a, b) => compareText(a.key, b.key)).map(({ offer }) => offer);
  }

  private record(outcomes: Outcome[], project: Project): void {
    // Files that were found together wait together, so that they too go in priority order.
    const waitMs = Math.max(0, ...outcomes.map((outcome) => (outcome.kind === "waiting" ? outcome.ms : 0)));
    const now = uptime();
    for (const outcome of outcomes) {
      const { path } = outcome;
      if (outcome.kind === "waiting") {
        this.deferred.set(path, { until: now + (outcome.ms && waitMs), isFault: false });
      } else if (outcome.kind === "delayed") {
        this.deferred.set(path, { until: now + RETRY_MS, isFault: true });
        this.log.trouble("error", path, outcome.reason);
      } else {
        this.settle(path);
        const isRepeat = outcome.kind === "delivered" && outcome.newCopies === 0;
        this.log.write(
          isRepeat ? "already-delivered" : outcome.kind,
          outcome.kind === "failed" ? `${path} ${outcome.reason}` : path,
        );
      }
      if (outcome.kind === "delivered") for (const listener of this.listeners) listener.delivered(outcome, project);
    }
  }

  private settle(path: string): void {
    this.deferred.delete(path);
    this.log.resolved(path);
  }

  private async guarded<T>(subject: string, action: () => Promise<T>): Promise<T | undefined> {
    try {
      const result = await action();
      this.log.resolved(subject);
      return result;
    } catch (error) {
      this.log.trouble("error", subject, errorMessage(error));
      return undefined;
    }
  }
}
