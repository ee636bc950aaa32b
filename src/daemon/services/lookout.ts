import type { AgentWatch } from "../../agents/watch.ts";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { AgentState } from "../../protocol/wake.ts";
import { uptime } from "../../system/clock.ts";
import { exists } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";
import { tickAfter } from "../service.ts";

/** Often enough to notice a lost agent, and wake its successor, within 15 s. */
const LOOK_EVERY_MS = 3000;
/** After a look that found nothing new. */
const SLACK_MS = 1000;

/** Keeps the record of every agent's state up to date, and logs each change that matters to an operator. */
export class Lookout implements Service {
  readonly name = "lookout";
  readonly bell = new FolderWatch();
  private lookAt = 0;
  private told = "";
  private readonly logged = new Map<string, AgentState>();

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly watch: AgentWatch,
    /** The services that act on the records. */
    private readonly readers: Service[],
  ) {}

  async turn(): Promise<void> {
    if (uptime() < this.lookAt) return;
    this.lookAt = tickAfter(LOOK_EVERY_MS);
    const context = this.context();
    const { root, workers } = context.project;
    // A worker that is added again under an old name has never been seen.
    for (const name in this.watch.records)
      if (!workers.some((worker) => worker.name === name)) delete this.watch.records[name];
    if (!exists(statePath(root, "socket"))) return;
    for (const { worker, record } of await this.watch.look(context, workers)) {
      const { state, obstacle } = record;
      const isNotable = state === "asking" || state === "limited" || state === "gone";
      if (isNotable && this.logged.get(worker.name) !== state)
        this.log.write("agent", `${worker.name} ${state}${state === "gone" ? `: ${obstacle?.text}` : ""}`);
      this.logged.set(worker.name, state);
    }
    const records = JSON.stringify(this.watch.records);
    if (records === this.told) this.lookAt += SLACK_MS;
    else for (const { bell } of this.readers) bell.ring();
    this.told = records;
  }
}
