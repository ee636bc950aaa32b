import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { keepTasks } from "../../queue/tasks/upkeep.ts";
import { uptime } from "../../system/clock.ts";
import { statOf } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { DaemonLog } from "../log.ts";
import type { Service } from "../service.ts";

/** Git tells nobody of a merge, so it is asked this often while one is awaited. */
const ASK_GIT_MS = 1900;

/** Sends each task whose turn has come, and keeps the tasks' records in step with the board. */
export class TaskKeeper implements Service {
  readonly name = "tasks";
  // A delivery rewrites these files too, and is not kept waiting for a look at them.
  readonly bell = new FolderWatch((name) => name === "records.json" && this.hasWaiters);
  private hasWaiters = false;
  private seen: string | undefined;
  private askGitAt = Number.POSITIVE_INFINITY;
  lockPatienceMs = 1000;

  constructor(
    private readonly context: () => Context,
    private readonly log: DaemonLog,
  ) {}

  watched(): string[] {
    return [statePath(this.context().project.root, "board")];
  }

  async turn(): Promise<void> {
    const context = this.context();
    const files = (["cards", "records"] as const).map((name) => statOf(statePath(context.project.root, name)));
    const version = files.map((stats) => stats && `${stats.ino} ${stats.mtimeMs} ${stats.size}`).join();
    if (version === this.seen && uptime() < this.askGitAt) return;
    const { sent, awaitsGit, hasWaiters } = await keepTasks(context, this.seen === undefined, {
      patienceMs: this.lockPatienceMs,
    });
    for (const path of sent) this.log.write("task-sent", path);
    this.seen = version;
    this.hasWaiters = hasWaiters;
    this.askGitAt = awaitsGit ? uptime() + ASK_GIT_MS : Number.POSITIVE_INFINITY;
  }
}
