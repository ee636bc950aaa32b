import { hideShims } from "../../install/tracked-shims.ts";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { makeScreensPrivate, shieldFromGit } from "../../store/shield.ts";
import { uptime } from "../../system/clock.ts";
import { exists } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { Service } from "../service.ts";

const EVERY_MS = 10_000;
/** So that an idle daemon costs the same, however many there are. */
const EACH_WORKER_MS = 1000;

/** Keeps up what protects a project's files, also in worktrees that upstream's launcher makes and trees of older versions. */
export class Guard implements Service {
  readonly name = "guard";
  readonly bell = new FolderWatch();
  private checkAt = 0;

  constructor(private readonly context: () => Context) {}

  turn(): void {
    if (uptime() < this.checkAt) return;
    const { project, env } = this.context();
    // Without roles.tsv the whole folder may be on its way out, and nothing must be made again in it.
    if (!exists(statePath(project.root, "roles"))) return;
    const isFirst = this.checkAt === 0;
    shieldFromGit(project);
    makeScreensPrivate(project.root);
    // The launcher copies the shims over each worktree's scripts just before it starts the daemon.
    if (isFirst && exists(statePath(project.root, "installed")))
      hideShims(
        project.root,
        project.workers.map(({ worktree }) => worktree),
        env,
      );
    this.checkAt = uptime() + Math.max(EVERY_MS, project.workers.length * EACH_WORKER_MS);
  }
}
