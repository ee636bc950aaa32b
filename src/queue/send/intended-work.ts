import { dirname } from "@std/path";
import type { CallerContext } from "../../project/context.ts";
import { checkoutAround } from "../../project/discovery.ts";
import { isCommitHash } from "../../protocol/fields.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { lstatIfAny, realPath } from "../../system/fs/read.ts";
import { commitsLackingFrom } from "../../system/git/commits.ts";
import { commonFolderOf, gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit } from "../../system/git/run.ts";
import type { TreeStatus } from "../../system/git/working-tree.ts";
import { unfinishedOperation } from "../../system/git/working-tree.ts";
import { firstFew, oneLine, shellWord } from "../../text/wording.ts";
import { claimedAt, mayHaveCommittedSince } from "../tasks/stint.ts";
import { inboundOf } from "../work/inbound-commits.ts";
import type { Inbound } from "../work/merge-commits.ts";

/** Folders that the swarm itself fills, which an agent must not be told to commit. */
const SWARM_FILES = /^(\.swarmforge|\.worktrees|swarmforge|tasks|tmp)\//;

/** An agent that has made itself another worktree has its commits there, and the worker's HEAD lacks them. */
export function strayWorktreeProblems({ project, worker, folder }: CallerContext): string[] {
  const top = checkoutAround(folder);
  if (top === undefined || top === project.root || top === worker.worktree) return [];
  if (project.workers.some(({ worktree }) => realPath(worktree) === top)) return [];
  const [theirs, ours] = [top, project.root]
    .map(gitFolderOf)
    .map((gitFolder) => gitFolder && realPath(commonFolderOf(gitFolder)));
  if (theirs !== ours) return [];
  return [
    `This is run in ${top}, a git worktree that belongs to no role, but it would send the HEAD of ${worker.worktree}. Merge your work there, and submit from there.`,
  ];
}

export function unfinishedProblems(checkout: Checkout, { unmerged }: TreeStatus, isReturn: boolean = false): string[] {
  const operation = unfinishedOperation(checkout);
  if (operation === "merge" && isReturn)
    return [
      "A merge is unfinished, and would be left for your next work. Commit it, or run git merge --abort. Then return the task again.",
    ];
  if (operation === "merge")
    return ["A merge is unfinished, so HEAD lacks the inbound work. Resolve it, commit, then submit again."];
  if (operation) {
    const ending = operation === "bisect" ? "git bisect reset" : `git ${operation} --continue (or --abort)`;
    return [`A git ${operation} is unfinished, so HEAD is not your work. Run ${ending}, then submit again.`];
  }
  return unmerged.length > 0
    ? [`There are unresolved conflicts in ${oneLine(firstFew(unmerged, 3))}. Resolve them, commit, then submit again.`]
    : [];
}

/** `inbound` came with the work that this handoff hands on. A commit that is gone cannot be asked for. */
export function lackingProblems(
  checkout: Checkout,
  commit: string,
  inbound: Inbound[],
  base: string | undefined,
): string[] {
  const bases = base !== undefined && isCommitHash(base) ? [base] : [];
  const wanted = [...inbound.map((item) => item.commit), ...bases];
  const lacking = wanted.length > 0 ? commitsLackingFrom(checkout, commit, wanted) : [];
  const problems = [...new Map(inbound.map((item) => [item.commit, item])).values()]
    .filter((item) => lacking.includes(item.commit))
    .map(
      ({ sender, commit: given }) =>
        `Commit ${commit} lacks the work that ${sender} gave you. Submit again after: swarmforge merge ${shellWord(sender)} ${given}`,
    );
  if (base === undefined || (bases.length > 0 && !lacking.includes(base))) return problems;
  return [
    ...problems,
    `Result commit ${commit} is not a descendant of task base ${oneLine(base)}. Merge that base, then submit again.`,
  ];
}

export function uncommittedFiles(
  worktree: string,
  { changed, untracked }: TreeStatus,
  draftPath: string | undefined,
): string[] {
  const isDraft = (path: string): boolean => draftPath?.startsWith(`${worktree}/${path}`) ?? false;
  const edited = changed.filter((path) => !path.startsWith("swarmforge/scripts/"));
  // A project may have a tasks/ of its own, in which only the documents are the swarm's.
  const isSwarms = (path: string): boolean => SWARM_FILES.test(path) && !/^tasks\/.+(?<!\.md)$/.test(path);
  return [...edited, ...untracked.filter((path) => !isSwarms(path) && !isDraft(path))];
}

/** A deleted file has no time of its own, and its folder's stands in. */
function changedAt(path: string): number {
  return lstatIfAny(path)?.mtimeMs ?? changedAt(dirname(path));
}

function hasCommittedSince(checkout: Checkout, commit: string, items: Mail[], since: number): boolean {
  const given = inboundOf(items).map((item) => `^${item.commit}^{commit}`);
  const newest = askGit(checkout, [
    "rev-list",
    "-1",
    "--no-merges",
    "--timestamp",
    "--ignore-missing",
    commit,
    ...given,
    "--",
  ]);
  const [second, claimSecond] = [Number.parseInt(newest, 10), Math.floor(since / 1000)];
  return second > claimSecond || (second === claimSecond && mayHaveCommittedSince(checkout.folder, since));
}

/** Files written since the claim, where nothing at all has been committed since. */
export function forgottenFiles(checkout: Checkout, commit: string, items: Mail[], uncommitted: string[]): string[] {
  const since = claimedAt(items);
  const fresh = uncommitted.filter(
    (path) => !SWARM_FILES.test(path) && changedAt(`${checkout.folder}/${path}`) >= since,
  );
  return fresh.length === 0 || hasCommittedSince(checkout, commit, items, since) ? [] : fresh;
}
