import { livesInRoot } from "../protocol/formats/roles-tsv.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { exists, MIB, readText } from "../system/fs/read.ts";
import { commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import type { Project, Role } from "./project.ts";

/** The role had a git worktree, as its branch shows, and its folder is one no more. Git would fall back on the root's. */
export function isWorktreeLost({ root }: Project, role: Role): boolean {
  const gitFolder = livesInRoot(role) || exists(`${role.worktree}/.git`) ? undefined : gitFolderOf(root);
  if (!gitFolder) return false;
  const [common, branch] = [commonFolderOf(gitFolder), `refs/heads/swarmforge-${role.worktreeName}`];
  const isPacked = (): boolean =>
    bestEffort(() => readText(`${common}/packed-refs`, 64 * MIB))?.includes(` ${branch}\n`) ?? false;
  return exists(`${common}/${branch}`) || exists(`${common}/worktrees/${role.worktreeName}`) || isPacked();
}

export function refuseLostWorktree(project: Project, role: Role): void {
  if (!isWorktreeLost(project, role)) return;
  const message = `${role.worktree} is no longer a git worktree. To make it again, with its branch and its mail, run: swarmforge init`;
  throw new Failure("environment", "worktree-missing", message);
}
