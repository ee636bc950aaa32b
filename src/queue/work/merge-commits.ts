import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import { withMergeLock } from "../../store/locks.ts";
import { Failure } from "../../system/failure.ts";
import type { Checkout } from "../../system/git/git.ts";
import { changeWithGit, isAncestor, missingCommits, resolveCommit } from "../../system/git/git.ts";
import { isMidMerge } from "../../system/git/layout.ts";

export interface Inbound {
  sender: string;
  /** A hash, so it cannot be taken for an option. */
  commit: string;
}

export function goneMessage({ sender, commit }: Inbound): string {
  return `Commit ${commit} from ${sender} is not in this repository, so it cannot be merged. Send ${sender} a note asking for it again, then run: swarmforge complete`;
}

export function missingAmong(checkout: Checkout, inbound: Inbound[]): Inbound[] {
  const missing =
    missingCommits(
      checkout,
      inbound.map(({ commit }) => commit),
    ) ?? [];
  return inbound.filter(({ commit }) => missing.includes(commit));
}

/** Merges exactly that commit, or finds it merged. False if it is gone. A conflict is left for the agent to resolve. */
export async function mergeCommit(checkout: Checkout, { sender, commit }: Inbound): Promise<boolean> {
  const worktree = checkout.folder;
  // --ff and --commit are git's defaults, which a user's config could otherwise turn off.
  const args = [
    "merge",
    "--no-edit",
    "--ff",
    "--commit",
    "--no-squash",
    "-m",
    `Merge ${sender} ${commit}`,
    `${commit}^{commit}`,
  ];
  const { ok, stdout, stderr } = await changeWithGit(checkout, args);
  if (ok || isAncestor(checkout, commit, "HEAD")) return true;
  if (resolveCommit(checkout, "HEAD") && !resolveCommit(checkout, commit)) return false;
  const conflicted = isMidMerge(worktree);
  const advice = conflicted
    ? `MERGE_CONFLICT: resolve the conflicts in ${worktree}, commit, then run this command again.`
    : `MERGE_FAILED: put right what git reports in ${worktree}, then run this command again.`;
  const text = [stderr.trim(), stdout.trim(), advice].filter(Boolean).join("\n");
  throw new Failure("environment", conflicted ? "MERGE_CONFLICT" : "MERGE_FAILED", text, { sender, commit });
}

/** In order, stopping at the first failure. Gives those that are gone. */
export function mergeAll(context: WorkerContext, inbound: Inbound[]): Promise<Inbound[]> {
  refuseLostWorktree(context.project, context.worker);
  return withMergeLock(context, async () => {
    const gone: Inbound[] = [];
    for (const item of inbound) if (!(await mergeCommit(ownCheckout(context), item))) gone.push(item);
    return gone;
  });
}
