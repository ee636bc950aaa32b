import { closeSync, openSync, readFileSync, type Stats } from "node:fs";
import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { selfAndAncestors } from "../../project/discovery.ts";
import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import type { Worker } from "../../project/roles.ts";
import { withMergeLock } from "../../store/locks.ts";
import { Failure } from "../../system/failure.ts";
import { lstatIfAny, readText } from "../../system/fs/read.ts";
import type { LocatedCommit } from "../../system/git/commits.ts";
import { changedFiles, commitsLackingFrom, locateCommit, missingCommits } from "../../system/git/commits.ts";
import { gitFolderOf, isMidMerge, mayHaveConflicts } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { changeOrFail, changeWithGit } from "../../system/git/run.ts";
import {
  blobIdOf,
  hasStagedChanges,
  ignoredFiles,
  unfinishedOperation,
  unmergedFiles,
} from "../../system/git/working-tree.ts";
import { firstFew } from "../../text/wording.ts";
import { noteMerge } from "../tasks/stint.ts";
import { keepingSubmodules } from "./submodules.ts";

export interface Inbound {
  sender: string;
  /** A hash, so it cannot be taken for an option. */
  commit: string;
}

export function goneMessage({ sender, commit }: Inbound): string {
  return `Commit ${commit} from ${sender} is not in this repository, so it cannot be merged. If it was made in another clone, fetch it from there, and run this again. If it is nowhere, send ${sender} a note asking for it again, then run: swarmforge complete`;
}

export function missingAmong(checkout: Checkout, inbound: Inbound[]): Inbound[] {
  const missing = missingCommits(
    checkout,
    inbound.map(({ commit }) => commit),
  );
  return inbound.filter(({ commit }) => missing.includes(commit));
}

function stopped(token: "MERGE_CONFLICT" | "MERGE_FAILED", said: string, advice: string, inbound: Inbound): Failure {
  const text = [said.trim(), `${token}: ${advice}, then run this command again.`].filter(Boolean).join("\n");
  return new Failure("environment", token, text, { ...inbound });
}

/** Git's defaults, which a user's settings could otherwise turn into a merge that lacks the sender's changes. */
function mergeArguments({ sender, commit }: Inbound, { hash, branch }: LocatedCommit): string[] {
  const settings = [
    "pull.twohead=ort",
    "merge.default=text",
    // One process fewer. The agent's own commits see to git's upkeep.
    "maintenance.auto=false",
    ...(branch && !branch.includes("=") ? [`branch.${branch}.mergeOptions=`] : []),
  ];
  const flags = [
    "--no-edit",
    "--ff",
    "--commit",
    "--no-squash",
    "--no-autostash",
    "--no-rerere-autoupdate",
    "--no-stat",
  ];
  return [
    ...settings.flatMap((setting) => ["-c", setting]),
    "merge",
    ...flags,
    "-m",
    `Merge ${sender} ${commit}`,
    hash,
  ];
}

/** Ignored files, such as a `.env`, that the commit would replace with other content. */
function endangeredFiles(checkout: Checkout, { hash, base }: LocatedCommit): string[] {
  const added = base === undefined ? [] : changedFiles(checkout, hash, base).filter(({ change }) => change === "A");
  const kindOf = (path: string): Stats | undefined => lstatIfAny(`${checkout.folder}/${path}`);
  const folders = new Set(added.flatMap(({ path }) => [...selfAndAncestors(`/${path}`)].slice(1)));
  const inTheWay = [
    ...added.flatMap(({ path }) => (kindOf(path) ? path : [])),
    ...[...folders].flatMap((folder) => (kindOf(folder)?.isDirectory() === false ? folder.slice(1) : [])),
  ];
  const blobs = new Map(added.map(({ path, blob }) => [path, blob]));
  const isSame = (path: string): boolean =>
    blobs.has(path) && kindOf(path)?.isFile() === true && blobIdOf(checkout, path) === blobs.get(path);
  return ignoredFiles(checkout, inTheWay).filter((path) => !isSame(path));
}

/**
 * Git can record that a merge has begun and then fail to bring in its files, as when the index is locked. Committing
 * that would call them merged. Only a conflict gives an agent a reason to have left nothing staged.
 */
function isHollowMerge(checkout: Checkout): boolean {
  const message = readText(`${gitFolderOf(checkout.folder)}/MERGE_MSG`) ?? "";
  return !/^\S+ Conflicts:\n\S+\t/m.test(message) && !hasStagedChanges(checkout);
}

/** Refuses to merge on top of anything unfinished, but for a hollow merge, which has nothing to lose. */
async function clearTheWay(checkout: Checkout, inbound: Inbound): Promise<void> {
  const { folder } = checkout;
  const operation = unfinishedOperation(checkout);
  const unmerged = mayHaveConflicts(folder) ? unmergedFiles(checkout) : [];
  if (unmerged.length > 0 && (operation ?? "merge") === "merge")
    throw stopped(
      "MERGE_CONFLICT",
      `Unmerged: ${firstFew(unmerged, 20)}`,
      `resolve the conflicts in ${folder}, commit`,
      inbound,
    );
  if (operation === "merge" && isHollowMerge(checkout)) return changeOrFail(checkout, ["merge", "--quit"]);
  if (operation === "merge")
    throw stopped("MERGE_CONFLICT", "", `the merge in ${folder} is resolved but not committed. Commit`, inbound);
  if (operation) throw stopped("MERGE_FAILED", "", `finish or abort the git ${operation} in ${folder}`, inbound);
}

type RunMerge = (args: string[]) => Promise<string>;

/** Merges exactly that commit, or finds it merged. False if it is gone. A conflict is left for the agent to resolve. */
async function mergeCommit(checkout: Checkout, inbound: Inbound, run: RunMerge, worker?: Worker): Promise<boolean> {
  const { folder } = checkout;
  const located = locateCommit(checkout, inbound.commit);
  if (located && worker) noteMerge(worker, located);
  if (!located || located.reachable) return located !== undefined;
  await clearTheWay(checkout, inbound);
  const endangered = endangeredFiles(checkout, located);
  if (endangered.length > 0) {
    const said = `The merge would overwrite what git ignores here: ${firstFew(endangered, 20)}`;
    throw stopped("MERGE_FAILED", said, `move those files out of the way in ${folder}`, inbound);
  }

  const said = await keepingSubmodules(checkout, () => run(mergeArguments(inbound, located)));
  if (commitsLackingFrom(checkout, "HEAD", [located.hash]).length === 0) return true;
  if (isMidMerge(folder) && unmergedFiles(checkout).length > 0)
    throw stopped("MERGE_CONFLICT", said, `resolve the conflicts in ${folder}, commit`, inbound);
  // A hook, the signing or a lock has stopped it. Undone, it is made whole the next time.
  const wasReady = isMidMerge(folder) && !isHollowMerge(checkout);
  if (isMidMerge(folder))
    await keepingSubmodules(checkout, () => changeWithGit(checkout, ["merge", wasReady ? "--abort" : "--quit"]));
  const byHand = wasReady
    ? ` (if a hook refuses the message, merge with one that it accepts: git merge -m MESSAGE ${inbound.commit})`
    : "";
  // Git's advice to commit no longer holds.
  const reason = said.replace(/^Not committing merge;.*\n?/m, "");
  throw stopped(
    "MERGE_FAILED",
    reason,
    `nothing was merged. Put right what git reports in ${folder}${byHand}`,
    inbound,
  );
}

/** For a working tree that belongs to no worker, and so has no lock. */
export function mergeLoose(checkout: Checkout, inbound: Inbound): Promise<boolean> {
  return mergeCommit(checkout, inbound, async (args) => {
    const { stderr, stdout } = await changeWithGit(checkout, args);
    return stderr + stdout;
  });
}

/** In order, stopping at the first failure. Gives those that are gone. */
export function mergeAll(context: WorkerContext, inbound: Inbound[]): Promise<Inbound[]> {
  refuseLostWorktree(context);
  const checkout = ownCheckout(context);
  return withMergeLock(context, async ({ fd, path }) => {
    // If we are killed, git goes on. It has the lock as its input, so the next merge waits for it, and a file as its
    // output, since a broken pipe would end it half way.
    const run: RunMerge = async (args) => {
      const output = openSync(`${path}.log`, "w");
      const files = { input: fd, output, errors: output };
      const { stderr } = await changeWithGit(checkout, args, { files }).finally(() => closeSync(output));
      return readFileSync(`${path}.log`, "utf8") + stderr;
    };
    const gone: Inbound[] = [];
    for (const item of inbound) if (!(await mergeCommit(checkout, item, run, context.worker))) gone.push(item);
    return gone;
  });
}
