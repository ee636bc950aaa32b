import type { Adapter } from "../../agents/adapter.ts";
import { wakeSettingsOf } from "../../agents/adapter.ts";
import { adapterFor } from "../../agents/adapters.ts";
import { type WakeNeed, WakeNeeds } from "../../agents/wake-need.ts";
import type { Context, WorkerContext } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { instant } from "../../protocol/time.ts";
import { ATTEMPTS_BEFORE_ALERT, type Obstacle, retryDelayMs } from "../../protocol/wake.ts";
import type { WakeRecord } from "../../store/daemon-state.ts";
import { isAttending } from "../../store/locks.ts";
import { runChild } from "../../system/child.ts";
import { uptime } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";
import type { Delivered, DeliveryListener } from "./courier.ts";

const ALERT_DEADLINE_MS = 30_000;

/** The wakes for one need, from its first to the claim that answers it. Times are on the `uptime` clock. */
interface Episode extends WakeNeed {
  since: number;
  /** Wakes that fell due, typed or put off. */
  attempts: number;
  typed: number;
  dueAt: number;
  /** While a wake is put off: what is in its way, and when to see whether that has gone. */
  obstacle?: Obstacle;
  pollAt?: number;
}

interface Sleeper {
  needs: WakeNeeds;
  episode?: Episode;
  busy: boolean;
}

/** Wakes workers until they claim. It only reads the queue, and nothing waits for it. */
export class Waker implements Service, DeliveryListener {
  readonly name = "waker";
  readonly bell = new FolderWatch();
  readonly records: Record<string, WakeRecord> = {};
  /** Senders whose approved handoff was just delivered. */
  private readonly unblocked = new Set<string>();
  private readonly sleepers = new Map<string, Sleeper>();
  private readonly running = new Set<Promise<void>>();
  private atStart = true;

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
  ) {}

  delivered({ sender, recipients, approved }: Delivered): void {
    if (sender && approved && !recipients.includes(sender))
      for (const { name } of sender.workers) this.unblocked.add(name);
    this.bell.ring();
  }

  /** Starts each wake that is due. */
  turn(): void {
    const context = this.context();
    const { project } = context;
    const adapter = adapterFor(context);
    for (const worker of project.workers) {
      try {
        const sleeper = this.sleepers.get(worker.name) ?? { needs: new WakeNeeds(worker, this.atStart), busy: false };
        this.sleepers.set(worker.name, sleeper);
        const episode = sleeper.busy ? undefined : this.episodeOf(project, worker, sleeper);
        this.log.resolved(worker.name);
        if (episode && uptime() >= nextLookAt(episode))
          this.track(this.attempt({ ...context, worker }, sleeper, episode, adapter));
      } catch (error) {
        this.log.trouble("wake-error", worker.name, errorMessage(error));
      }
    }
    this.atStart = false;
  }

  /** When a wake next falls due. One that is overdue is waiting for something else to change. */
  dueAt(): number {
    const now = uptime();
    const times = [...this.sleepers.values()].flatMap(({ episode }) => (episode ? [nextLookAt(episode)] : []));
    return Math.min(...times.filter((at) => at > now));
  }

  /** Lets wakes in progress finish, so that none is left half typed. */
  async finish(): Promise<void> {
    await Promise.all(this.running);
  }

  private episodeOf(project: Project, worker: Worker, sleeper: Sleeper): Episode | undefined {
    const need = wakeSettingsOf(project, worker).enabled ? sleeper.needs.look(project, worker) : undefined;
    const { episode } = sleeper;
    if (!need) this.unblocked.delete(worker.name);
    if (need?.cause !== episode?.cause || need?.witness !== episode?.witness) {
      sleeper.episode = need && { ...need, since: uptime(), attempts: 0, typed: 0, dueAt: 0 };
    }
    return need && !isAttending(project.root, worker) ? sleeper.episode : undefined;
  }

  private async attempt(context: WorkerContext, sleeper: Sleeper, episode: Episode, adapter: Adapter): Promise<void> {
    const { project, worker } = context;
    const settings = wakeSettingsOf(project, worker);
    sleeper.busy = true;
    const [wasDue, at] = [uptime() >= episode.dueAt, instant(Date.now())];
    const needed = (): boolean =>
      !isAttending(project.root, worker) && sleeper.needs.look(project, worker) !== undefined;
    const result = await adapter.wake(worker, needed).catch(tmuxFailure);
    sleeper.busy = false;
    if (result === "needless") return;

    const obstacle = result === "typed" ? undefined : result;
    const isNews = wasDue || obstacle?.code !== episode.obstacle?.code;
    const now = uptime();
    if (wasDue) episode.attempts++;
    if (!obstacle) episode.typed++;
    if (wasDue || !obstacle)
      episode.dueAt = now + retryDelayMs(obstacle ? episode.attempts : episode.typed, settings.retrySeconds);
    episode.obstacle = obstacle;
    // A dialog is soon gone, while a session that has been missing for an hour can wait five seconds more.
    episode.pollAt = obstacle && now + Math.min(Math.max((now - episode.since) / 10, 500), 5000);
    if (!obstacle) sleeper.needs.owedStartWake = undefined;

    if (isNews) {
      const { cause, attempts } = episode;
      this.records[worker.name] = { at, cause, attempts, obstacle };
      this.log.write(
        obstacle ? "wake-postponed" : "wake",
        `${worker.name} ${cause} attempt ${attempts}: ${obstacle?.text ?? "typed"}`,
      );
      if (!obstacle && this.unblocked.delete(worker.name)) this.log.write("notified-unblocked-sender", worker.name);
    }
    // Not tracked: a slow alert must not hold up the daemon's stop.
    if (wasDue && episode.attempts === ATTEMPTS_BEFORE_ALERT) void this.alert(context, episode);
    this.bell.ring();
  }

  private async alert(
    { project: { root, config }, worker, env: inherited }: WorkerContext,
    { cause, obstacle }: Episode,
  ): Promise<void> {
    if (!config.alertCommand) return;
    const reason = obstacle?.text ?? `${ATTEMPTS_BEFORE_ALERT} wakes went unanswered`;
    const env = {
      ...inherited,
      SWARMFORGE_ROOT: root,
      SWARMFORGE_ROLE: worker.name,
      SWARMFORGE_CAUSE: cause,
      SWARMFORGE_REASON: reason,
    };
    const { ok, stderr } = await runChild("/bin/sh", ["-c", config.alertCommand], {
      cwd: root,
      env,
      deadlineMs: ALERT_DEADLINE_MS,
    });
    this.log.write(ok ? "alert" : "alert-failed", `${worker.name} ${ok ? reason : stderr.trim()}`);
  }

  private track(attempt: Promise<void>): void {
    this.running.add(attempt);
    void attempt.finally(() => this.running.delete(attempt));
  }
}

function nextLookAt({ dueAt, pollAt }: Episode): number {
  return Math.min(dueAt, pollAt ?? dueAt);
}

function tmuxFailure(error: unknown): Obstacle {
  return { code: "tmux-failed", text: errorMessage(error) };
}
