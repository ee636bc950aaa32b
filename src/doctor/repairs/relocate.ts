import { resolve } from "@std/path";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { foreignGitLink } from "../../project/relocation.ts";
import { livesInRoot, parseRoles, type RoleRow, standardWorktree } from "../../protocol/formats/roles-tsv.ts";
import { moveDurably, writeDurably } from "../../system/fs/durable.ts";
import { exists, readText, realPath } from "../../system/fs/read.ts";
import { gitFolderOf } from "../../system/git/layout.ts";

/** Points a moved or copied project at itself. `git worktree repair` is no use here: on a copy it rewrites the original. */
export function relocate({ root, rows, movedFrom }: Project): void {
  const isCopy = movedFrom !== undefined && exists(movedFrom);
  const homeOf = (row: RoleRow): string => {
    const [named, standard] = [resolve(root, row.path), standardWorktree(root, row)];
    // A worktree outside the project stays with it when it is moved, and with the original when it is copied.
    return !isCopy && !livesInRoot(row) && !exists(standard) && exists(named) ? named : standard;
  };
  const worktrees = [...new Set(rows.map(homeOf))].filter((worktree) => worktree !== root);
  const shared = isCopy && worktrees.find((worktree) => exists(worktree) && !realPath(worktree).startsWith(`${root}/`));
  if (shared)
    throw new Error(`${shared} is a link to a folder that the original uses too; replace it with a copy first`);

  // The original's agents must not be woken for this copy's mail.
  const socket = statePath(root, "socket");
  if (isCopy && exists(socket)) moveDurably(socket, `${socket}.of-original`);
  for (const worktree of worktrees) if (foreignGitLink(worktree, root)) relink(root, worktree);
  // The root's table is last: while it is unchanged, a repair that was interrupted is found and finished.
  for (const path of [...worktrees, root].map((folder) => statePath(folder, "roles"))) {
    const text = readText(path);
    if (text === undefined) continue;
    const lines = text.split(/(?<=\n|\r(?!\n))/);
    for (const row of parseRoles(text).rows) {
      const index = (row.line ?? 0) - 1;
      const cells = lines[index]?.split("\t") ?? [];
      if (resolve(root, row.path) === homeOf(row)) continue;
      lines[index] = cells
        .map((cell, column) => (column === 2 ? cell.replace(/[^\r\n]+/, () => homeOf(row)) : cell))
        .join("\t");
    }
    writeDurably(path, lines.join(""));
  }
}

function relink(root: string, worktree: string): void {
  const name = /\/worktrees\/([^/]+)$/.exec(gitFolderOf(worktree) ?? "")?.[1];
  const own = `${root}/.git/worktrees/${name}`;
  if (name && exists(own)) {
    writeDurably(`${own}/gitdir`, `${worktree}/.git\n`);
    writeDurably(`${worktree}/.git`, `gitdir: ${own}\n`);
  } else {
    // The repository was not copied along, and a commit here would go into the original's.
    moveDurably(`${worktree}/.git`, `${worktree}/.swarmforge/git-link.of-original`);
  }
}
