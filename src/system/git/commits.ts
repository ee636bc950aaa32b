// What a repository knows of commits and branches.

import type { Checkout } from "./run.ts";
import { askGit, askGitWhether, gitFailure, tryGit } from "./run.ts";

/** The full hash, or undefined unless `revision` names exactly one commit. */
export function resolveCommit(checkout: Checkout, revision: string): string | undefined {
  return askGitWhether(checkout, ["rev-parse", "--verify", "--quiet", `${revision}^{commit}`])?.trim();
}

export function hasBranch(checkout: Checkout, name: string): boolean {
  return askGitWhether(checkout, ["show-ref", "--verify", "--quiet", `refs/heads/${name}`]) !== undefined;
}

export interface LocatedCommit {
  hash: string;
  head: string;
  /** HEAD has it among its ancestors. */
  reachable: boolean;
  /** Its merge base with HEAD, and the branch that HEAD is on, where there is one. */
  base?: string;
  branch?: string;
}

/** Where a commit stands towards HEAD, from one process. Undefined if the repository has no such commit. */
export function locateCommit(checkout: Checkout, hash: string): LocatedCommit | undefined {
  // `A...B` lists B, A, then their merge bases.
  const answer = tryGit(checkout, ["rev-parse", `HEAD...${hash}^{commit}`, "--symbolic-full-name", "HEAD", "--"]);
  if (answer.status !== 0) {
    if (resolveCommit(checkout, hash) === undefined) return undefined;
    throw gitFailure(checkout, answer);
  }
  const [full = "", head = "", ...rest] = answer.stdout.split("\n");
  const bases = rest.flatMap((line) => /^\^(.+)/.exec(line)?.[1] ?? []);
  const branch = rest.find((line) => line.startsWith("refs/heads/"))?.slice("refs/heads/".length);
  // A branch with a hexadecimal name would win over the object.
  return full.startsWith(hash.toLowerCase())
    ? { hash: full, head, reachable: bases.includes(full), base: bases[0], branch }
    : undefined;
}

/** Those of `revisions` that name no commit here. */
export function missingCommits(checkout: Checkout, revisions: string[]): string[] {
  const input = revisions.map((revision) => `${revision}^{commit}\n`).join("");
  const answers = askGit(checkout, ["cat-file", "--batch-check"], input).split("\n");
  return revisions.filter((_, index) => answers[index]?.endsWith(" missing"));
}

/** Those of `hashes` that are here, and are not among the ancestors of `commit`. */
export function commitsLackingFrom(checkout: Checkout, commit: string, hashes: string[]): string[] {
  const input = [...hashes.map((hash) => `${hash}^{commit}`), `^${commit}`].join("\n");
  const lacking = askGit(checkout, ["rev-list", "--ignore-missing", "--stdin"], `${input}\n`).split("\n");
  return hashes.filter((hash) => lacking.some((full) => full.startsWith(hash.toLowerCase())));
}

export interface ChangedFile {
  path: string;
  change: string;
  /** Its new content's id. */
  blob: string;
}

function rangeOf(commit: string, base: string | undefined): string[] {
  return base ? [`${base}^{commit}`, commit] : ["--root", "--diff-merges=first-parent", "--no-commit-id", commit];
}

/** For a person to read. */
export function patchOf(checkout: Checkout, commit: string, base: string | undefined): string {
  return askGit(checkout, [
    "diff-tree",
    "--patch",
    "--find-renames",
    "--ignore-submodules=none",
    ...rangeOf(commit, base),
    "--",
  ]);
}

/** What `commit` changed since `base`, or else since its first parent. */
export function changedFiles(checkout: Checkout, commit: string, base?: string): ChangedFile[] {
  const listing = askGit(checkout, [
    "diff-tree",
    "-r",
    "--no-renames",
    "--ignore-submodules=none",
    "-z",
    ...rangeOf(commit, base),
    "--",
  ]);
  return [...listing.matchAll(/:\d+ \d+ \w+ (\w+) ([A-Z])\0([^\0]+)\0/g)].map(
    ([, blob = "", change = "", path = ""]) => ({ path, change, blob }),
  );
}
