import type { Context } from "../../project/context.ts";
import type { Worker } from "../../project/roles.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { captureHistory } from "../../system/tmux.ts";
import type { Adapter, WakeResult } from "../adapter.ts";
import { wakeSettingsOf } from "../adapter.ts";
import type { ServerLook } from "./panes.ts";
import { lookAtPane, lookAtServer, paneOf } from "./panes.ts";
import { typeWake } from "./type-wake.ts";

/** Reaches any agent through its pane, as a person would. */
export class TmuxAdapter implements Adapter {
  private panes: Promise<ServerLook> | undefined;

  constructor(private readonly context: Context) {}

  async obstacleFor(worker: Worker): Promise<Obstacle | undefined> {
    const { allowShell } = wakeSettingsOf(this.context.project, worker);
    return (await lookAtPane(await this.server(), worker, allowShell)).obstacle;
  }

  async wake(worker: Worker, needed: () => boolean): Promise<WakeResult> {
    return typeWake(await this.server(), worker, wakeSettingsOf(this.context.project, worker), needed);
  }

  async transcript(worker: Worker): Promise<string | undefined> {
    const look = paneOf(await this.server(), worker);
    const capture = look.obstacle ? undefined : await captureHistory(look.server, look.pane);
    return capture?.ok ? capture.stdout : undefined;
  }

  private server(): Promise<ServerLook> {
    this.panes ??= lookAtServer(this.context);
    return this.panes;
  }
}
