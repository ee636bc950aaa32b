import { keepAwake } from "../../launch/keep-awake.ts";
import { restartAgent } from "../../launch/restart.ts";
import type { Context, WorkerContext } from "../../project/context.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { AgentRecord } from "../../store/daemon-state.ts";
import { Desk } from "../../store/desk.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";

/** An agent that ends sooner than this after its start has failed to start. */
const QUICK_MS = 30_000;

/** Restarts the agents that `up` started, and keeps the machine awake for them. */
export class Supervisor implements Service {
  readonly name = "supervisor";
  readonly bell = new FolderWatch();
  /** By worker: its quick failures in a row, the start that was the last of ours, and when one could not even begin. */
  private readonly streaks = new Map<string, { failures: number; at: number | undefined; triedAt?: number }>();
  private allowSleep: (() => void) | undefined;

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly agents: Record<string, AgentRecord>,
  ) {}

  async turn(): Promise<void> {
    if (this.allowSleep && !Object.values(this.agents).some(({ state }) => state === "gone")) return;
    const context = this.context();
    this.allowSleep ??= context.env.SWARMFORGE_ORIGIN ? keepAwake(context.env) : () => {};
    for (const worker of context.project.workers) {
      const agent = this.agents[worker.name];
      if (agent?.state === "gone" && !context.signal?.aborted) await this.revive({ ...context, worker }, agent);
    }
  }

  async finish(): Promise<void> {
    this.allowSleep?.();
  }

  private async revive(context: WorkerContext, agent: AgentRecord): Promise<void> {
    const {
      project: { root },
      worker: { name },
    } = context;
    const desk = Desk.of(root, name);
    const launch = desk.launch(root);
    if (!launch?.isUp || launch.gaveUp) return;
    // A start that was not ours is a person's `up`, which begins the count anew.
    const streak = this.streaks.get(name);
    const isQuick = (parseInstant(agent.since) ?? 0) - launch.at < QUICK_MS;
    const before = streak?.at === launch.at && (isQuick || streak.triedAt) ? streak.failures : 0;
    if (Math.abs(Date.now() - Math.max(launch.at, streak?.triedAt ?? 0)) < 1000 * 2 ** before) return;
    const count = (triedAt?: number): void =>
      void this.streaks.set(name, { failures: before + 1, at: desk.launch(root)?.at, triedAt });
    const outcome = await restartAgent(context, before + 1).catch((error) => {
      count(Date.now());
      throw error;
    });
    if (outcome === "needless") return;
    count();
    this.log.write(outcome === "restarted" ? "restarted" : "restart-failed", name);
  }
}
