import { dirname } from "@std/path";
import { livesInRoot, type RoleRow, standardWorktree } from "../protocol/formats/roles-tsv.ts";
import { exists, realPath } from "../system/fs/read.ts";
import { backPointerOf, gitFolderOf } from "../system/git/layout.ts";

/** The other folder that git associates with this linked worktree, if there is one. */
export function foreignGitLink(worktree: string, root: string): string | undefined {
  const gitFolder = gitFolderOf(worktree);
  if (!gitFolder || gitFolder === `${worktree}/.git`) return undefined;
  const pointer = backPointerOf(gitFolder);
  if (pointer === undefined) {
    // After a move the git folder is gone from where the worktree looks for it, and is under the new root.
    const name = /\/worktrees\/([^/]+)$/.exec(gitFolder)?.[1];
    return name && !exists(gitFolder) && exists(`${root}/.git/worktrees/${name}`) ? gitFolder : undefined;
  }
  const folder = dirname(pointer);
  return folder === worktree || realPath(folder) === realPath(worktree) ? undefined : folder;
}

/** A path of the original, if the project at `root` is a moved or copied one. `worktrees` are the rows' real paths. */
export function formerLocation(root: string, rows: RoleRow[], worktrees: string[]): string | undefined {
  const master = worktrees[rows.findIndex((row) => row.worktreeName === "master")];
  if (master !== undefined && master !== root) return master;
  let linked: string | undefined;
  for (const [index, row] of rows.entries()) {
    const [worktree = root, standard] = [worktrees[index], standardWorktree(root, row)];
    if (!livesInRoot(row)) linked ??= worktree;
    // Forks may have no master row, which leaves the other rows to tell.
    const isUnderAnotherRoot = worktree !== standard && worktree.endsWith(`/.worktrees/${row.worktreeName}`);
    if (isUnderAnotherRoot && exists(standard) && realPath(standard) !== worktree) return worktree;
  }
  // A move or a copy affects every linked worktree, so one speaks for all.
  return linked && foreignGitLink(linked, root);
}
