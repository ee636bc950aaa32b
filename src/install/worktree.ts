import { rmSync } from "node:fs";
import { dirname } from "@std/path";
import { shortHash } from "../protocol/fields.ts";
import { freeInboxPath } from "../store/mail/free-paths.ts";
import { Failure } from "../system/failure.ts";
import { moveDurably, removeDurably, writeDurably } from "../system/fs/durable.ts";
import { nameOf } from "../system/fs/paths.ts";
import { exists, isFolder, listNames, lstatIfAny, realPath } from "../system/fs/read.ts";
import { hasBranch, resolveCommit } from "../system/git/commits.ts";
import { backPointerOf, commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import type { Checkout } from "../system/git/run.ts";
import { askGit, changeOrFail } from "../system/git/run.ts";

export const NO_COMMIT = "the repository has no commit yet. Run: git commit --allow-empty -m start";

/** A copied repository has records of the original's worktrees, whose `.git` does not lead back to them. */
function isOthers(record: string): boolean {
  const pointer = backPointerOf(record);
  const theirs = pointer && gitFolderOf(dirname(pointer));
  return theirs !== undefined && theirs !== "" && exists(theirs) && realPath(theirs) !== realPath(record);
}

/** The record may be all that still leads to commits made on a detached HEAD. */
async function keepDetachedWork(root: Checkout, name: string): Promise<string[]> {
  const head = resolveCommit(root, `worktrees/${name}/HEAD`);
  if (!head || askGit(root, ["rev-list", "-1", head, "--not", "--branches", "--tags", "--remotes"]) === "") return [];
  const branch = `rescued/${shortHash(head)}`;
  await changeOrFail(root, ["branch", "--no-track", branch, head]);
  return [`The lost worktree ${name} had commits on no branch. They are kept on ${branch}.`];
}

/**
 * Removes git's record of a worktree whose folder is gone, and of any that is another repository's. While a record
 * stays, git will neither check its branch out nor delete it. Gives notices.
 */
async function forgetWorktree(root: Checkout, folder: string): Promise<string[]> {
  const gitFolder = gitFolderOf(root.folder);
  if (!gitFolder) return [];
  const records = `${commonFolderOf(gitFolder)}/worktrees`;
  const notices: string[] = [];
  for (const name of listNames(records)) {
    if (backPointerOf(`${records}/${name}`) !== `${folder}/.git` && !isOthers(`${records}/${name}`)) continue;
    notices.push(...(await keepDetachedWork(root, name)));
    rmSync(`${records}/${name}`, { recursive: true });
  }
  return notices;
}

/** With all that is in it, which the caller has checked. Gives notices. */
export function removeWorktree(root: Checkout, folder: string): Promise<string[]> {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  return forgetWorktree(root, folder);
}

async function checkOut(root: Checkout, folder: string, branch: string): Promise<void> {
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
 * Gives notices.
 */
export async function addWorktree(
  root: Checkout,
  folder: string,
  branch: string,
  isServed: boolean,
): Promise<string[]> {
  const failure = (reason: string): Failure =>
    new Failure("environment", "git-failed", `Cannot make the worktree ${folder}: ${reason}`);
  if (!resolveCommit(root, "HEAD")) throw failure(NO_COMMIT);
  const beside = `${folder}.checkout`;
  const [staged, ready] = [`${beside}/${nameOf(folder)}`, `${beside}/.ready`];
  const notices: string[] = [];
  if (!exists(ready) || !exists(`${staged}/.git`)) {
    if (listNames(folder).some((name) => name !== ".swarmforge"))
      throw failure("the folder holds files and is no git worktree. Move them away, all but .swarmforge.");
    notices.push(...(await forgetWorktree(root, folder)));
    if (!isServed && !exists(folder)) return checkOut(root, folder, branch).then(() => notices);
    rmSync(beside, { recursive: true, force: true });
    await forgetWorktree(root, staged);
    await checkOut(root, staged, branch);
    writeDurably(ready, "");
  }
  mergeFolders(staged, folder, ".git");
  writeDurably(`${gitFolderOf(staged)}/gitdir`, `${folder}/.git\n`);
  moveDurably(`${staged}/.git`, `${folder}/.git`);
  rmSync(beside, { recursive: true });
  return notices;
}

/** Where an `init` of 0.1.0 that was stopped has left a worktree's mail. */
export const strandedMailboxOf = (worktree: string): string => `${worktree}.mailbox`;
