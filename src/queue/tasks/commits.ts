// Which commits were made for a task, and where they have got to.

import type { Stretch, Task } from "../../protocol/tasks/task.ts";
import { allStretchesOf, unwantedStretchesOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { changedFiles, resolveCommit } from "../../system/git/commits.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit, askGitWhether } from "../../system/git/run.ts";

/** Full hashes. What a worker merged along the way is on another parent's line, and is not its own. */
export function commitsOf(checkout: Checkout, stretches: Stretch[]): string[] {
  const listed = stretches.flatMap(({ commit, builtOn }) => {
    const range = builtOn ? ["--first-parent", ...builtOn.map((start) => `^${start}^{commit}`)] : ["--no-walk"];
    return askGit(checkout, ["rev-list", "--ignore-missing", "--no-merges", ...range, `${commit}^{commit}`, "--"]);
  });
  return [...new Set(listed.flatMap((text) => text.split("\n")).filter(Boolean))];
}

const isNamedIn = (names: string[], hash: string): boolean => names.some((name) => hash.startsWith(name));

/** From `tips` back to where all of `commits` begin, newest first, with the commits that each says it reverts. */
function historyOf(checkout: Checkout, tips: string[], commits: string[]): { hash: string; reverts: string[] }[] {
  const base = askGitWhether(checkout, ["merge-base", "--octopus", ...commits])?.trim();
  const range = [...tips.map((tip) => `${tip}^{commit}`), "--not", ...(base ? [`${base}^@`] : []), "--"];
  const options = ["--ignore-missing", "--topo-order", "--no-commit-header", "--format=%H %B%x00"];
  const entries = askGit(checkout, ["rev-list", ...options, ...range]).split("\0");
  return entries.map((entry) => ({
    hash: entry.trim().split(" ", 1).join(),
    reverts: [...entry.matchAll(/This reverts commit ([0-9a-f]{4,64})/g)].map(([, hash = ""]) => hash),
  }));
}

/**
 * Those of `commits` that `tips` have and that still stand, newest first. A commit is undone if a revert names it, or if
 * its files are, at the first tip, as they were before the oldest of the commits.
 */
export function unrevertedAmong(checkout: Checkout, tasks: Tasks, commits: string[], tips: string[]): string[] {
  if (commits.length === 0) return [];
  // Taking out a cancelled task's commit is no work for the task in hand, and must not be undone with it.
  let unwanted: string[] | undefined;
  const isCleanUp = (reverts: string[]): boolean => {
    if (reverts.length === 0) return false;
    const stretchesOf = (task: Task): Stretch[] => (task.cancelled ? allStretchesOf(task) : unwantedStretchesOf(task));
    unwanted ??= [...commits, ...commitsOf(checkout, tasks.records.flatMap(stretchesOf))];
    return unwanted.some((other) => isNamedIn(reverts, other));
  };
  const history = historyOf(checkout, tips, commits);
  const reverted: string[] = [];
  const present: string[] = [];
  for (const { hash, reverts } of history) {
    if (isNamedIn(reverted, hash)) continue;
    reverted.push(...reverts);
    if (commits.includes(hash) && !isCleanUp(reverts)) present.push(hash);
  }
  const [tip, oldest] = [tips[0], history.findLast(({ hash }) => commits.includes(hash))];
  const before = present.length > 0 && tips.length === 1 && resolveCommit(checkout, `${oldest?.hash}^`);
  if (!tip || !before) return present;
  const differing = new Set(changedFiles(checkout, tip, before).map(({ path }) => path));
  return present.filter((hash) => {
    const files = changedFiles(checkout, hash);
    return files.length === 0 || files.some(({ path }) => differing.has(path));
  });
}

export function branchesWith(checkout: Checkout, commits: string[]): string[] {
  const filters = commits.map((commit) => `--contains=${commit}`);
  const listing = ["for-each-ref", "--format=%(refname:lstrip=2)", ...filters, "refs/heads/"];
  return commits.length > 0 ? askGit(checkout, listing).split("\n").filter(Boolean) : [];
}
