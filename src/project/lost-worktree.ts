import { livesInRoot } from "../protocol/formats/roles-tsv.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { exists, MIB, readText } from "../system/fs/read.ts";
import { commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import type { Project } from "./project.ts";
import type { Worker } from "./roles.ts";

/** The worker had a git worktree, as its branch shows, and its folder is one no more. Git would fall back on the root's. */
export function isWorktreeLost({ root }: Project, worker: Worker): boolean {
  const gitFolder = livesInRoot(worker) || exists(`${worker.worktree}/.git`) ? undefined : gitFolderOf(root);
  if (!gitFolder) return false;
  const [common, branch] = [commonFolderOf(gitFolder), `refs/heads/swarmforge-${worker.worktreeName}`];
  const isPacked = (): boolean =>
    bestEffort(() => readText(`${common}/packed-refs`, 64 * MIB))?.includes(` ${branch}\n`) ?? false;
  return exists(`${common}/${branch}`) || exists(`${common}/worktrees/${worker.worktreeName}`) || isPacked();
}

export function refuseLostWorktree(project: Project, worker: Worker): void {
  if (!isWorktreeLost(project, worker)) return;
  const message = `${worker.worktree} is no longer a git worktree. To make it again, with its branch and its mail, run: swarmforge init`;
  throw new Failure("environment", "worktree-missing", message);
}
