import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { sendEditedApprovals } from "../../queue/approval/holds.ts";
import { deliverBurst, type Outcome } from "../../queue/deliver/deliver.ts";
import { recover, unfinishedEntries } from "../../store/journal/journal.ts";
import { withQueue } from "../../store/locks.ts";
import { folderOf, orderKey } from "../../store/mail/mail.ts";
import { type Offer, scanOutboxes } from "../../store/mail/outboxes.ts";
import { sleep, uptime } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import { Stillness } from "../../system/fs/stillness.ts";
import { compareText } from "../../text/wording.ts";
import type { DaemonLog } from "../log.ts";

/** Large enough to share the folder syncs, small enough that agents' commands and urgent mail get their turn. */
const BURST_FILES = 128;
const RETRY_MS = 1000;

export type Delivered = Extract<Outcome, { kind: "delivered" }>;

/** Empties the outboxes, lowest priority number first. */
export class Courier {
  readonly stillness = new Stillness();
  /** Short by default, so that a daemon can show life and stop while another process hogs the queue. */
  lockPatienceMs = 1000;
  /** The folders that the last scan looked at. */
  folders: string[] = [];
  /** Files that are not still, or met a passing fault: when to look at each again. */
  private readonly deferred = new Map<string, { until: number; isFault: boolean }>();
  private holdsDueAt: number | undefined;

  constructor(
    private readonly project: () => Project,
    private readonly log: DaemonLog,
    private readonly afterBurst: (delivered: Delivered[]) => void,
  ) {}

  /** Delivers all that is ready and `wanted`, until none is left or `stopping` says so. */
  async drain(stopping: () => boolean, wanted: (path: string) => boolean = () => true): Promise<void> {
    let queue: Offer[] = [];
    let rescanAt = 0;
    while (!stopping()) {
      const project = this.project();
      if (queue.length === 0 || uptime() >= rescanAt) {
        const started = uptime();
        queue = this.scan(project).filter(({ path }) => wanted(path));
        // Scanning takes a fifth of the time at most, which keeps a long backlog linear.
        rescanAt = uptime() + 4 * (uptime() - started);
      }
      if (queue.length === 0) return;
      const burst = queue.splice(0, BURST_FILES);
      const outcomes = this.guarded(statePath(project.root, "locks"), () =>
        withQueue(project.root, () => deliverBurst(project, burst, this.stillness), this.lockPatienceMs),
      );
      if (!outcomes) {
        for (const { path } of burst) this.deferred.set(path, { until: uptime() + RETRY_MS, isFault: true });
        return;
      }
      this.record(outcomes);
      // Commands that poll for the lock need a gap to find it free.
      await sleep(queue.length > 0 ? 2 : 0);
    }
  }

  /** When the earliest file that is not yet still will be, on the `uptime` clock. */
  stillAt(): number | undefined {
    let earliest = this.holdsDueAt;
    for (const { until, isFault } of this.deferred.values())
      if (!isFault) earliest = Math.min(earliest ?? until, until);
    return earliest;
  }

  /** Finishes journal entries and sends on held mail that was approved by an edit, both of which can add to the outboxes. */
  catchUp(project: Project): void {
    const { root } = project;
    this.guarded(statePath(root, "journal"), () => {
      const [stuck] =
        unfinishedEntries(root).length > 0 ? withQueue(root, () => recover(root), this.lockPatienceMs) : [];
      if (stuck) throw new Error(`has an entry that cannot be finished: ${stuck.reason}`);
    });
    const holds = this.guarded(statePath(root, "held"), () => sendEditedApprovals(project, this.stillness));
    for (const path of holds?.sent ?? []) this.log.write("approved", path);
    this.holdsDueAt = holds?.waitMs === undefined ? undefined : uptime() + holds.waitMs;
  }

  private scan(project: Project): Offer[] {
    this.catchUp(project);
    const { offers, folders, unreadable } = scanOutboxes(project.mailboxes);
    for (const folder of this.folders) if (!unreadable.some(({ path }) => path === folder)) this.log.resolved(folder);
    for (const { path, reason } of unreadable) this.log.trouble("error", path, reason);
    this.folders = folders;

    const present = new Set(offers.map(({ path }) => path));
    for (const path of this.deferred.keys()) if (!present.has(path)) this.settle(path);
    this.stillness.forgetAllBut((path) => present.has(path) || (!path.includes("/outbox/") && exists(path)));
    const now = uptime();
    const ready = offers.filter(({ path }) => (this.deferred.get(path)?.until ?? 0) <= now);
    const keyed = ready.map((offer) => ({ offer, key: orderKey(folderOf(offer.path), offer.name) }));
    return keyed.sort((a, b) => compareText(a.key, b.key)).map(({ offer }) => offer);
  }

  private record(outcomes: Outcome[]): void {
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
    }
    this.afterBurst(outcomes.filter((outcome) => outcome.kind === "delivered"));
  }

  private settle(path: string): void {
    this.deferred.delete(path);
    this.log.resolved(path);
  }

  private guarded<T>(subject: string, action: () => T): T | undefined {
    try {
      const result = action();
      this.log.resolved(subject);
      return result;
    } catch (error) {
      this.log.trouble("error", subject, errorMessage(error));
      return undefined;
    }
  }
}
