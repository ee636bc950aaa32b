import { hideShims } from "../../install/tracked-shims.ts";
import type { Context } from "../../project/context.ts";
import { hasRoles } from "../../project/discovery.ts";
import { statePath } from "../../project/layout.ts";
import { makeScreensPrivate } from "../../store/private-screens.ts";
import { shieldFromGit } from "../../store/shield.ts";
import { uptime } from "../../system/clock.ts";
import { exists } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { Service } from "../service.ts";

const EVERY_MS = 10_000;
/** The pause grows with the workers, so that an idle daemon's cost does not. */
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
    if (!hasRoles(project.root)) return;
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
