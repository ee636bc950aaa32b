import type { AgentWatch } from "../../agents/watch.ts";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { RelayEnd } from "../../relay/end.ts";
import type { DaemonReport } from "../../store/daemon-state.ts";
import { exists } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";

/** Carries work to other machines, or from the home. A project that has neither never loads the code for that. */
export class Relay implements Service {
  readonly name = "relay";
  readonly bell = new FolderWatch((name) => !name.endsWith(".tmp"));
  private end: RelayEnd | undefined;
  private armed = "";

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
    private readonly watch: AgentWatch,
    private readonly daemonReport: () => DaemonReport,
    private readonly waker: Service,
  ) {}

  watched(): string[] {
    return this.end?.watched() ?? [];
  }

  async turn(): Promise<void> {
    if (!this.end) {
      const { root, placement } = this.context().project;
      if (!placement.joined && !exists(statePath(root, "hub"))) return;
      const End = placement.joined
        ? (await import("../../relay/machine/machine-end.ts")).MachineEnd
        : (await import("../../relay/home/home-end.ts")).HomeEnd;
      const { context, log, watch, daemonReport: report, bell } = this;
      this.end = new End({ context, log, watch, report, ring: bell.ring, wake: this.waker.bell.ring });
    }
    await this.end.turn();
    const watched = this.watched();
    if (watched.join() === this.armed) return;
    // One more turn, for whatever changed before the new folders were watched.
    this.armed = watched.join();
    this.bell.arm(watched);
    this.bell.ring();
  }

  isAtRest(): boolean {
    return this.end?.isAtRest?.() ?? false;
  }

  dueAt(): number | undefined {
    return this.end?.dueAt();
  }

  report(): DaemonReport["relay"] {
    return this.end?.report();
  }

  async finish(): Promise<void> {
    await this.end?.finish();
  }
}
