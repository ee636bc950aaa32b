import { lookAtServer, type TmuxServer } from "../../agents/tmux/panes.ts";
import { typeWake } from "../../agents/tmux/type-wake.ts";
import { type WakeNeed, WakeNeeds } from "../../agents/wake-need.ts";
import type { Project, Role } from "../../project/project.ts";
import { type WakeSettings, wakeSettings } from "../../protocol/formats/config-json.ts";
import { instant } from "../../protocol/time.ts";
import { ATTEMPTS_BEFORE_ALERT, type Obstacle, retryDelayMs } from "../../protocol/wake.ts";
import type { WakeRecord } from "../../store/daemon-state.ts";
import { isAttending } from "../../store/locks.ts";
import { runChild } from "../../system/child.ts";
import { uptime } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import type { DaemonLog } from "../log.ts";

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

/** Wakes roles until they claim. It only reads the queue, and nothing waits for it. */
export class Waker {
  readonly records: Record<string, WakeRecord> = {};
  /** Senders whose approved handoff was just delivered. */
  readonly unblocked = new Set<string>();
  private readonly sleepers = new Map<string, Sleeper>();
  private readonly running = new Set<Promise<void>>();
  private atStart = true;

  constructor(
    private readonly log: DaemonLog,
    private readonly afterAttempt: () => void,
  ) {}

  /** Starts each wake that is due for these roles. */
  look(project: Project, roles: Role[] = project.roles): void {
    let server: Promise<TmuxServer> | undefined;
    for (const role of roles) {
      try {
        const sleeper = this.sleepers.get(role.name) ?? { needs: new WakeNeeds(role, this.atStart), busy: false };
        this.sleepers.set(role.name, sleeper);
        const settings = wakeSettings(project.config, role.name, project.hasUpstreamScripts);
        const episode = sleeper.busy ? undefined : this.episodeOf(project, role, sleeper, settings);
        this.log.resolved(role.name);
        if (!episode || uptime() < nextLookAt(episode)) continue;
        server ??= lookAtServer(project);
        this.track(this.attempt(project, role, sleeper, episode, settings, server));
      } catch (error) {
        this.log.trouble("wake-error", role.name, errorMessage(error));
      }
    }
    if (roles === project.roles) this.atStart = false;
  }

  /** When a wake next falls due. One that is overdue is waiting for something else to change. */
  dueAt(): number {
    const now = uptime();
    const times = [...this.sleepers.values()].flatMap(({ episode }) => (episode ? [nextLookAt(episode)] : []));
    return Math.min(...times.filter((at) => at > now));
  }

  /** Lets wakes in progress finish, so that none is left half typed. */
  async settled(): Promise<void> {
    await Promise.all(this.running);
  }

  private episodeOf(project: Project, role: Role, sleeper: Sleeper, settings: WakeSettings): Episode | undefined {
    const need = settings.enabled ? sleeper.needs.look(project, role) : undefined;
    const { episode } = sleeper;
    if (!need) this.unblocked.delete(role.name);
    if (need?.cause !== episode?.cause || need?.witness !== episode?.witness) {
      sleeper.episode = need && { ...need, since: uptime(), attempts: 0, typed: 0, dueAt: 0 };
    }
    return need && !isAttending(project.root, role) ? sleeper.episode : undefined;
  }

  private async attempt(
    project: Project,
    role: Role,
    sleeper: Sleeper,
    episode: Episode,
    settings: WakeSettings,
    server: Promise<TmuxServer>,
  ): Promise<void> {
    sleeper.busy = true;
    const [wasDue, at] = [uptime() >= episode.dueAt, instant(Date.now())];
    const needed = (): boolean => !isAttending(project.root, role) && sleeper.needs.look(project, role) !== undefined;
    const result = await typeWake(await server, role, settings, needed).catch(tmuxFailure);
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
      this.records[role.name] = { at, cause, attempts, obstacle };
      this.log.write(
        obstacle ? "wake-postponed" : "wake",
        `${role.name} ${cause} attempt ${attempts}: ${obstacle?.text ?? "typed"}`,
      );
      if (!obstacle && this.unblocked.delete(role.name)) this.log.write("notified-unblocked-sender", role.name);
    }
    // Not tracked: a slow alert must not hold up the daemon's stop.
    if (wasDue && episode.attempts === ATTEMPTS_BEFORE_ALERT) void this.alert(project, role, episode);
    this.afterAttempt();
  }

  private async alert({ root, config }: Project, role: Role, { cause, obstacle }: Episode): Promise<void> {
    if (!config.alertCommand) return;
    const reason = obstacle?.text ?? `${ATTEMPTS_BEFORE_ALERT} wakes went unanswered`;
    const env = {
      ...process.env,
      SWARMFORGE_ROOT: root,
      SWARMFORGE_ROLE: role.name,
      SWARMFORGE_CAUSE: cause,
      SWARMFORGE_REASON: reason,
    };
    const { ok, stderr } = await runChild("/bin/sh", ["-c", config.alertCommand], {
      cwd: root,
      env,
      deadlineMs: ALERT_DEADLINE_MS,
    });
    this.log.write(ok ? "alert" : "alert-failed", `${role.name} ${ok ? reason : stderr.trim()}`);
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
