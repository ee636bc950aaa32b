import type { Candidate } from "../../agents/allotment.ts";
import type { Share } from "../../agents/pool-mail.ts";
import { PoolMail } from "../../agents/pool-mail.ts";
import type { WakeResult } from "../../agents/wake.ts";
import { isToldAtTurnEnd, wakeAgent } from "../../agents/wake.ts";
import type { WakeNeed } from "../../agents/wake-need.ts";
import { WakeNeeds } from "../../agents/wake-need.ts";
import type { AgentWatch, Sighting } from "../../agents/watch.ts";
import type { Context } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import { wakeSettingsOf } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { isPool } from "../../project/roles.ts";
import { instant } from "../../protocol/time.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { CLAIM_GRACE_MS, retryDelayMs } from "../../protocol/wake.ts";
import { blockingHolds } from "../../queue/approval/guard.ts";
import type { WakeRecord } from "../../store/daemon-state.ts";
import type { Desk } from "../../store/desk.ts";
import { isAttending } from "../../store/locks.ts";
import { currentWork } from "../../store/mail/work.ts";
import { uptime } from "../../system/clock.ts";
import { bestEffort, errorMessage } from "../../system/failure.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";
import type { Delivered, DeliveryListener } from "./courier.ts";

/** The wakes for one need, from its first to the claim that answers it. Times are on the `uptime` clock. */
interface Episode extends WakeNeed {
  since: number;
  /** Wakes that fell due, whether they reached the agent or were put off. */
  attempts: number;
  reached: number;
  dueAt: number;
  /** The agent's process, and how it was last reached. */
  pid?: number;
  lastWay?: "sent" | "typed";
  /** While a wake is put off: what is in its way, and when to see whether that has gone. */
  obstacle?: Obstacle;
  pollAt?: number;
  /** Where a wake waits for the end of the agent's turn. */
  postedAt?: Desk;
}

interface Sleeper {
  needs: WakeNeeds;
  episode?: Episode;
  isBeingWoken: boolean;
}

/** Wakes workers until they claim. It only reads the queue, and nothing waits for it. */
export class Waker implements Service, DeliveryListener {
  readonly name = "waker";
  readonly bell = new FolderWatch(() => this.isEmpty);
  readonly records: Record<string, WakeRecord> = Object.create(null);
  /** Senders whose approved handoff was just delivered. */
  private readonly unblocked = new Set<string>();
  private readonly sleepers = new Map<string, Sleeper>();
  private readonly pools = new Map<string, PoolMail>();
  private readonly running = new Set<Promise<void>>();
  private atStart = true;
  private project: Project | undefined;
  /** The last turn found no current work and no mail waiting. */
  private isEmpty = false;

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly watch: AgentWatch,
  ) {}

  delivered({ sender, recipients, approved }: Delivered): void {
    if (sender && approved && !recipients.includes(sender.role)) this.unblocked.add(sender.name);
    this.bell.ring();
  }

  watched(): string[] {
    const here = this.context().project.workers.filter(({ machine }) => !machine);
    return here.flatMap(({ role, mailbox }) => [role.mailbox.folder("inbox/new"), mailbox.folder("inbox/in_process")]);
  }

  isAtRest(): boolean {
    return this.isEmpty && this.context().project === this.project;
  }

  /** Starts each wake that is due. */
  turn(): void {
    const context = this.context();
    const { project } = context;
    if (project !== this.project) this.forgetAllBut(project.workers);
    this.project = project;
    const shares = new Map<Role, Map<string, Share>>();
    let hasFailed = false;
    const due = project.workers.filter((worker) => {
      if (worker.machine) return false;
      try {
        const { role } = worker;
        if (isPool(role) && !shares.has(role)) shares.set(role, this.sharesOf(project, role));
        const episode = this.episodeOf(project, worker, shares.get(role)?.get(worker.name));
        this.log.resolved(worker.name);
        return episode !== undefined && uptime() >= nextLookAt(episode);
      } catch (error) {
        this.log.trouble("wake-error", worker.name, errorMessage(error));
        hasFailed = true;
        return false;
      }
    });
    this.atStart = false;
    this.isEmpty =
      !hasFailed &&
      this.sleepers.values().every(({ needs, episode }) => needs.foundNothing && !episode) &&
      [...shares.keys()].every(({ name }) => this.pools.get(name)?.isEmpty);
    if (due.length === 0) return;
    const sightings = this.watch.look(context, due);
    for (const [index, worker] of due.entries()) {
      const attempt = this.attempt(context.project, worker, async () => (await sightings)[index] as Sighting);
      this.running.add(attempt);
      void attempt.finally(() => this.running.delete(attempt));
    }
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
    for (const { episode } of this.sleepers.values()) bestEffort(() => episode?.postedAt?.removeWake());
  }

  /** The needs that no claim has answered yet. */
  unanswered(): ({ worker: string } & Pick<Episode, "cause" | "spell" | "attempts" | "obstacle">)[] {
    return [...this.sleepers].flatMap(([worker, { episode }]) => (episode ? { worker, ...episode } : []));
  }

  private forgetAllBut(workers: Worker[]): void {
    for (const name of this.sleepers.keys()) {
      if (workers.some((worker) => worker.name === name && !worker.machine)) continue;
      this.sleepers.delete(name);
      delete this.records[name];
    }
  }

  private sharesOf(project: Project, role: Role): Map<string, Share> {
    const pool = this.pools.getOrInsertComputed(role.name, () => new PoolMail());
    return pool.share(role, (worker) => {
      const { state = "unknown", obstacle, wantsWork = false } = this.watch.records[worker.name] ?? {};
      if (worker.machine && !wantsWork) return undefined;
      if (currentWork(worker).length > 0 || blockingHolds(project, worker).length > 0) return undefined;
      const attending = worker.machine ? wantsWork : isAttending(project.root, worker);
      const isReachable = wakeSettingsOf(project, worker).enabled && !obstacle;
      return {
        name: worker.name,
        state,
        isReachable,
        isAttending: attending,
        wake: outlookOf(this.sleepers.get(worker.name), attending),
      };
    });
  }

  private episodeOf(project: Project, worker: Worker, share: Share | undefined): Episode | undefined {
    const sleeper = this.sleepers.getOrInsertComputed(worker.name, () => ({
      needs: new WakeNeeds(worker, this.atStart),
      isBeingWoken: false,
    }));
    sleeper.needs.share = share;
    if (sleeper.isBeingWoken) return undefined;
    const [settings, agent] = [wakeSettingsOf(project, worker), this.watch.records[worker.name]];
    const need = settings.enabled ? sleeper.needs.look(project, worker, agent) : undefined;
    const { episode: former } = sleeper;
    if (former?.postedAt && !former.postedAt.postedWake()) this.conclude(project, worker, former, "sent", Date.now());
    if (!need) this.unblocked.delete(worker.name);
    const isNewAgent = agent?.pid !== undefined && former?.pid !== undefined && agent.pid !== former.pid;
    if (need?.cause !== former?.cause || need?.spell !== former?.spell || isNewAgent) {
      former?.postedAt?.removeWake();
      // An agent that has just met a limit would only meet it again.
      const dueAt = need?.cause === "limited" ? uptime() + retryDelayMs(1, settings.retrySeconds) : 0;
      sleeper.episode = need && { ...need, since: uptime(), attempts: 0, reached: 0, dueAt };
    } else if (former && need) {
      former.witness = need.witness;
    }
    return sleeper.episode && !isClaiming(project, worker, sleeper.episode) ? sleeper.episode : undefined;
  }

  private async attempt(project: Project, worker: Worker, sight: () => Promise<Sighting>): Promise<void> {
    const sleeper = this.sleepers.get(worker.name);
    const episode = sleeper?.episode;
    if (!sleeper || !episode) return;
    sleeper.isBeingWoken = true;
    const startedAt = Date.now();
    const isNeeded = (): boolean =>
      !isClaiming(project, worker, episode) &&
      sleeper.needs.look(project, worker, this.watch.records[worker.name]) !== undefined;
    let result: WakeResult;
    try {
      const sighting = await sight();
      // A hook may have taken the posted wake while the pane was read.
      const wasTaken = episode.postedAt !== undefined && !episode.postedAt.removeWake();
      episode.postedAt = undefined;
      episode.pid = sighting.record.pid ?? episode.pid;
      const doubtsChannel = episode.lastWay === "sent";
      result = wasTaken ? "sent" : await wakeAgent(project, sighting, { ...episode, doubtsChannel, isNeeded });
      if (result === "typed" && sighting.target) this.watch.typedInto(sighting.target);
      if (typeof result !== "string" && sighting.record.state === "busy" && isToldAtTurnEnd(episode.cause))
        episode.postedAt = sighting.desk;
    } catch (error) {
      result = { code: "tmux-failed", text: errorMessage(error) };
    }
    sleeper.isBeingWoken = false;
    if (result === "needless") return;
    this.conclude(project, worker, episode, result, startedAt);
    this.bell.ring();
  }

  private conclude(
    project: Project,
    worker: Worker,
    episode: Episode,
    result: Exclude<WakeResult, "needless">,
    at: number,
  ): void {
    const [obstacle, way] = typeof result === "string" ? [undefined, result] : [result, undefined];
    const now = uptime();
    // Waiting for a turn to end, or for a start, is nothing gone wrong, however long it takes.
    const isPatience = obstacle?.code === "busy" || obstacle?.code === "starting";
    const counts = !isPatience && (now >= episode.dueAt || episode.attempts === 0);
    const isNews = counts || obstacle?.code !== episode.obstacle?.code;
    if (counts) episode.attempts++;
    if (way) {
      Object.assign(episode, { reached: episode.reached + 1, lastWay: way, postedAt: undefined });
      this.sleepers.get(worker.name)?.needs.woken(episode, this.watch.records[worker.name]);
    }
    const { retrySeconds } = wakeSettingsOf(project, worker);
    if (counts || way) episode.dueAt = now + retryDelayMs(way ? episode.reached : episode.attempts, retrySeconds);
    episode.obstacle = obstacle;
    // A turn is soon over, while a session that has been missing for an hour can wait a few seconds more.
    // Text that did not arrive waits for the back-off, or it would pile up wherever it went.
    const pollMs = Math.min(Math.max((now - episode.since) / 10, 250), 3000);
    episode.pollAt = obstacle && obstacle.code !== "not-submitted" ? now + pollMs : undefined;
    if (isPatience) episode.dueAt = Math.max(episode.dueAt, now + pollMs);
    if (!isNews) return;

    const { cause } = episode;
    const attempts = Math.max(episode.attempts, 1);
    this.records[worker.name] = { at: instant(at), cause, attempts, obstacle };
    this.log.write(
      obstacle ? "wake-postponed" : "wake",
      `${worker.name} ${cause} attempt ${attempts}: ${obstacle?.text ?? way}`,
    );
    if (way && this.unblocked.delete(worker.name)) this.log.write("notified-unblocked-sender", worker.name);
  }
}

/** Whether a worker that has been woken for mail can still be expected to claim it. */
function outlookOf(sleeper: Sleeper | undefined, isInClaim: boolean): Candidate["wake"] {
  const episode = sleeper?.episode;
  if (episode?.cause !== "mail") return undefined;
  const { reached, dueAt, since, obstacle } = episode;
  if (isInClaim) return uptime() - since < CLAIM_GRACE_MS ? undefined : "unanswered";
  if (reached > 1 || (reached === 1 && uptime() >= dueAt) || obstacle?.code === "not-submitted") return "unanswered";
  return reached === 1 || (sleeper?.isBeingWoken && !obstacle) ? "pending" : undefined;
}

function nextLookAt({ dueAt, pollAt }: Episode): number {
  return Math.min(dueAt, pollAt ?? dueAt);
}

/** A worker inside `claim` needs no wake, unless that leaves mail lying. */
function isClaiming({ root }: Project, worker: Worker, { cause, since }: Episode): boolean {
  return isAttending(root, worker) && (cause !== "mail" || uptime() - since < CLAIM_GRACE_MS);
}
