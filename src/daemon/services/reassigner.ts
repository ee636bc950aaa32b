import type { AgentWatch } from "../../agents/watch.ts";
import type { Context } from "../../project/context.ts";
import { coveredWorkers, keptFor, openToAll } from "../../queue/pool/away.ts";
import { withQueue } from "../../store/locks.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";

/** Opens to its whole pool the work that has come back for a worker that is away. */
export class Reassigner implements Service {
  readonly name = "reassigner";
  readonly bell = new FolderWatch();
  /** Copies to merge wait for as long as their worker is away, and are read only once. */
  private staying = new Set<string>();

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly watch: AgentWatch,
    private readonly waker: Service,
  ) {}

  async turn(): Promise<void> {
    const { project } = this.context();
    // Until the first look, the records are the last daemon's.
    const { hasLooked, records } = this.watch;
    const isKnown = hasLooked || project.placement.machines !== undefined;
    const away = isKnown ? coveredWorkers(project, records).filter(({ machine }) => hasLooked || machine) : [];
    if (away.length === 0) this.staying.clear();
    for (const worker of away) {
      const { toMerge, toMend } = keptFor(project, worker, (name) => !this.staying.has(name));
      for (const { name } of toMerge) this.staying.add(name);
      if (toMend.length === 0) continue;
      await withQueue(project.root, () => openToAll(project, worker.role, toMend), { patienceMs: 1000 });
      for (const { path } of toMend) this.log.write("reassigned", path);
      this.waker.bell.ring();
    }
  }
}
