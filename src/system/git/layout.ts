// What can be learned of a repository from its files (gitrepository-layout(5)), without the cost of running git.
import { resolve } from "@std/path";
import { exists, listNames, readText, statOf } from "../fs/read.ts";

/** These have a `.git` only to keep git out of them. */
function isOurState(folder: string): boolean {
  return /\/\.swarmforge(\/(handoffs|board|rejected-tasks|relay))?$/.test(folder);
}

/** The git folder of the working tree whose top is `folder`, if it is one. */
export function gitFolderOf(folder: string): string | undefined {
  if (isOurState(folder)) return undefined;
  const entry = `${folder}/.git`;
  const stats = statOf(entry);
  // Codex's sandbox leaves empty folders of this name, which git passes over too.
  if (!stats?.isFile()) return stats && exists(`${entry}/HEAD`) ? entry : undefined;
  const target = /^gitdir: (.+)/.exec(readText(entry) ?? "")?.[1];
  return target && resolve(folder, target);
}

/** The git folder that all of a repository's worktrees share. */
export function commonFolderOf(gitFolder: string): string {
  const common = readText(`${gitFolder}/commondir`)?.trim();
  return common ? resolve(gitFolder, common) : gitFolder;
}

/** Where git believes a linked worktree's `.git` file to be. */
export function backPointerOf(gitFolder: string): string | undefined {
  const pointer = readText(`${gitFolder}/gitdir`)?.trim();
  return pointer && resolve(gitFolder, pointer);
}

/** True proves that an object exists. False proves nothing: it may be packed. */
export function hasLooseObject(gitFolder: string, hash: string): boolean {
  const rest = hash.slice(2);
  return listNames(`${commonFolderOf(gitFolder)}/objects/${hash.slice(0, 2)}`).some((name) => name.startsWith(rest));
}

/** False proves that no file is unmerged, without the cost of asking git. */
export function mayHaveConflicts(worktree: string): boolean {
  const gitFolder = gitFolderOf(worktree);
  const signs = ["MERGE_HEAD", "MERGE_MSG", "AUTO_MERGE", "rebase-merge", "rebase-apply", "reftable"];
  return gitFolder !== undefined && signs.some((name) => exists(`${gitFolder}/${name}`));
}

export function isMidMerge(worktree: string): boolean {
  const gitFolder = gitFolderOf(worktree);
  return gitFolder !== undefined && exists(`${gitFolder}/MERGE_HEAD`);
}
