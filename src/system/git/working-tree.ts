// What a working tree has that is not committed, and what git is in the middle of there.

import { Failure } from "../failure.ts";
import { exists, readText } from "../fs/read.ts";
import { missingCommits } from "./commits.ts";
import { gitFolderOf } from "./layout.ts";
import type { Checkout } from "./run.ts";
import { askGit, askGitWhether } from "./run.ts";

// How many fields precede the path in each kind of entry of git-status(1)'s porcelain v2.
const KINDS = { "1": ["changed", 8], u: ["unmerged", 10], "?": ["untracked", 1] } as const;

export interface TreeStatus {
  head: string;
  changed: string[];
  unmerged: string[];
  untracked: string[];
  /** Those of `changed` that are submodules, at another commit than the one recorded. */
  movedSubmodules: string[];
}

/** HEAD and everything uncommitted, from one process. */
export function treeStatus(checkout: Checkout): TreeStatus {
  const listing = askGit(checkout, ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"]);
  const head = /^# branch\.oid ([0-9a-f]+)\0/.exec(listing)?.[1];
  if (!head) {
    const message = `Cannot read HEAD commit in ${checkout.folder}: there is no commit yet. Commit, then retry.`;
    throw new Failure("environment", "no-head", message);
  }
  const status: TreeStatus = { head, changed: [], unmerged: [], untracked: [], movedSubmodules: [] };
  for (const entry of listing.split("\0")) {
    const [list, skipped] = KINDS[entry.charAt(0) as keyof typeof KINDS] ?? [];
    if (!list) continue;
    const path = entry.split(" ").slice(skipped).join(" ");
    status[list].push(path);
    if (/^1 .. SC/.test(entry)) status.movedSubmodules.push(path);
  }
  return status;
}

export function unmergedFiles(checkout: Checkout): string[] {
  const entries = askGit(checkout, ["ls-files", "--unmerged", "-z"]).split("\0").filter(Boolean);
  return [...new Set(entries.map((entry) => entry.slice(entry.indexOf("\t") + 1)))];
}

export function hasStagedChanges(checkout: Checkout): boolean {
  return (
    askGitWhether(checkout, ["diff-index", "--cached", "--quiet", "--ignore-submodules=none", "HEAD", "--"]) ===
    undefined
  );
}

/** The files at or under these paths that git ignores, and would therefore overwrite without a word. */
export function ignoredFiles(checkout: Checkout, paths: string[]): string[] {
  const listing = ["--literal-pathspecs", "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--"];
  const chunks = Map.groupBy(paths, (_, index) => Math.floor(index / 500)).values();
  return [...chunks].flatMap((chunk) =>
    askGit(checkout, [...listing, ...chunk])
      .split("\0")
      .filter(Boolean),
  );
}

export type Operation = "merge" | "rebase" | "am" | "cherry-pick" | "revert" | "bisect";

/** The command that has begun in this working tree and is neither finished nor aborted. */
export function unfinishedOperation(checkout: Checkout): Operation | undefined {
  const gitFolder = gitFolderOf(checkout.folder);
  if (!gitFolder) return undefined;
  const has = (name: string): boolean => exists(`${gitFolder}/${name}`);
  if (has("rebase-apply/applying")) return "am";
  if (has("rebase-merge") || has("rebase-apply")) return "rebase";
  if (has("MERGE_HEAD")) return "merge";
  if (has("BISECT_START")) return "bisect";
  if (has("sequencer/todo"))
    return readText(`${gitFolder}/sequencer/todo`)?.startsWith("revert") ? "revert" : "cherry-pick";
  // These two are refs, which only git can read in every format. Both come with a message, which spares asking it.
  if (!has("MERGE_MSG")) return undefined;
  const absent = missingCommits(checkout, ["CHERRY_PICK_HEAD", "REVERT_HEAD"]);
  return !absent.includes("CHERRY_PICK_HEAD") ? "cherry-pick" : absent.includes("REVERT_HEAD") ? undefined : "revert";
}

/** The id that git would give the file as it is now. */
export function blobIdOf(checkout: Checkout, path: string): string {
  return askGit(checkout, ["hash-object", "--", path]).trim();
}
