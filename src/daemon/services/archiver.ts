import { archivePanes } from "../../agents/archive.ts";
import type { Context } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import { errorMessage } from "../../system/failure.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";
import type { Delivered, DeliveryListener } from "./courier.ts";

/** Saves the pane of each worker that has sent mail, where the profile says so: one capture at a time, however fast it comes. */
export class Archiver implements Service, DeliveryListener {
  readonly name = "archiver";
  readonly bell = new FolderWatch();
  private readonly senders = new Set<string>();

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
  ) {}

  delivered({ sender }: Delivered, { profile }: Project): void {
    if (!sender || !profile.complete.archivesPanes) return;
    this.senders.add(sender.name);
    this.bell.ring();
  }

  async turn(): Promise<void> {
    if (this.senders.size === 0) return;
    const context = this.context();
    const workers = context.project.workers.filter(({ name }) => this.senders.has(name));
    this.senders.clear();
    await archivePanes(context, workers).catch((error) => this.log.write("failed-to-archive", errorMessage(error)));
  }

  finish(): Promise<void> {
    return this.turn();
  }
}
