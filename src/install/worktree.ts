import { rmSync } from "node:fs";
import { freeInboxPath } from "../store/mail/free-paths.ts";
import { Failure } from "../system/failure.ts";
import { moveDurably, removeDurably, writeDurably } from "../system/fs/durable.ts";
import { nameOf } from "../system/fs/paths.ts";
import { exists, isFolder, listNames, lstatIfAny } from "../system/fs/read.ts";
import { hasBranch, resolveCommit } from "../system/git/commits.ts";
import { backPointerOf, commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import type { Checkout } from "../system/git/run.ts";
import { changeOrFail } from "../system/git/run.ts";

export const NO_COMMIT = "the repository has no commit yet. Run: git commit --allow-empty -m start";

/** Git's record of a worktree whose folder is gone. While it stays, git will not check that branch out again. */
export function forgetWorktree(root: Checkout, folder: string): void {
  const gitFolder = gitFolderOf(root.folder);
  if (!gitFolder) return;
  const records = `${commonFolderOf(gitFolder)}/worktrees`;
  for (const name of listNames(records))
    if (backPointerOf(`${records}/${name}`) === `${folder}/.git`) rmSync(`${records}/${name}`, { recursive: true });
}

async function checkOut(root: Checkout, folder: string, branch: string): Promise<void> {
  forgetWorktree(root, folder);
  // An existing branch keeps its commits.
  const target = hasBranch(root, branch) ? [folder, branch] : ["--no-track", "-b", branch, folder, "HEAD"];
  await changeOrFail(root, ["worktree", "add", ...target]);
}

/** Moves all that is in `from` into `to`. Nothing is replaced: of two files with one name, the newcomer takes another. */
export function mergeFolders(from: string, to: string, but?: string): void {
  for (const name of listNames(from).filter((other) => other !== but)) {
    const [source, target] = [`${from}/${name}`, `${to}/${name}`];
    if (lstatIfAny(source)?.isDirectory() && isFolder(target)) mergeFolders(source, target);
    else moveDurably(source, lstatIfAny(target) ? freeInboxPath(to, name) : target);
  }
  removeDurably(from);
}

/**
 * Makes a worker's worktree. Where its mail can arrive, git must not have the folder itself: it wants it empty, and
 * deletes it if the checkout fails. So git checks out beside it, and the files are moved in, with `.git` last.
 */
export async function addWorktree(root: Checkout, folder: string, branch: string, isServed: boolean): Promise<void> {
  const failure = (reason: string): Failure =>
    new Failure("environment", "git-failed", `Cannot make the worktree ${folder}: ${reason}`);
  if (!resolveCommit(root, "HEAD")) throw failure(NO_COMMIT);
  const beside = `${folder}.checkout`;
  const [staged, ready] = [`${beside}/${nameOf(folder)}`, `${beside}/.ready`];
  if (!exists(ready) || !exists(`${staged}/.git`)) {
    if (listNames(folder).some((name) => name !== ".swarmforge"))
      throw failure("the folder holds files and is no git worktree. Move them away, all but .swarmforge.");
    if (!isServed && !exists(folder)) return checkOut(root, folder, branch);
    rmSync(beside, { recursive: true, force: true });
    forgetWorktree(root, folder);
    await checkOut(root, staged, branch);
    writeDurably(ready, "");
  }
  mergeFolders(staged, folder, ".git");
  writeDurably(`${gitFolderOf(staged)}/gitdir`, `${folder}/.git\n`);
  moveDurably(`${staged}/.git`, `${folder}/.git`);
  rmSync(beside, { recursive: true });
}

/** Where an `init` of 0.1.0 that was stopped has left a worktree's mail. */
export const strandedMailboxOf = (worktree: string): string => `${worktree}.mailbox`;
