import { branchOf, livesInRoot } from "../protocol/formats/roles-tsv.ts";
import { Failure } from "../system/failure.ts";
import { exists } from "../system/fs/read.ts";
import { hasBranch } from "../system/git/commits.ts";
import { commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import type { WorkerContext } from "./context.ts";
import { rootCheckout } from "./context.ts";

/** The worker had a git worktree, as its branch shows, and its folder is one no more. Git would fall back on the root's. */
export function isWorktreeLost(context: WorkerContext): boolean {
  const { project, worker } = context;
  if (livesInRoot(worker) || exists(`${worker.worktree}/.git`)) return false;
  const gitFolder = gitFolderOf(project.root);
  if (!gitFolder) return false;
  return (
    exists(`${commonFolderOf(gitFolder)}/worktrees/${worker.worktreeName}`) ||
    hasBranch(rootCheckout(context), branchOf(worker))
  );
}

export function refuseLostWorktree(context: WorkerContext): void {
  if (!isWorktreeLost(context)) return;
  const message = `${context.worker.worktree} is no longer a git worktree. To make it again, with its branch and its mail, run: swarmforge init`;
  throw new Failure("environment", "worktree-missing", message);
}
