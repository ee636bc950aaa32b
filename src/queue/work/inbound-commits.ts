import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { commitOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { gitFolderOf, hasLooseObject } from "../../system/git/layout.ts";
import type { Inbound } from "./merge-commits.ts";

/** The commits that these items ask to have merged. */
export function inboundOf(items: Mail[]): Inbound[] {
  return items.flatMap(({ handoff }) => {
    const [sender, commit] = [header(handoff, "from"), commitOf(handoff)];
    return sender && commit ? [{ sender, commit }] : [];
  });
}

/** Merges the work's commits where the profile says so, and gives a notice for each that is gone. */
export async function receiveCommits(context: WorkerContext, items: Mail[]): Promise<string[]> {
  const { project, worker } = context;
  const { merges } = project.profile.claim;
  const commits = inboundOf(items);
  if (commits.length === 0) return [];
  const gitFolder = gitFolderOf(worker.worktree);
  if (!gitFolder) {
    if (merges) (await import("../../project/lost-worktree.ts")).refuseLostWorktree(context);
    return [];
  }
  const wanted = merges ? commits : commits.filter(({ commit }) => !hasLooseObject(gitFolder, commit));
  if (wanted.length === 0) return [];
  const { goneMessage, mergeAll, missingAmong } = await import("./merge-commits.ts");
  if (merges) {
    const gone = await mergeAll(context, wanted);
    return [...gone.map(goneMessage), ...(await import("./submodules.ts")).submoduleNotices(ownCheckout(context))];
  }
  try {
    return missingAmong(ownCheckout(context), wanted).map(goneMessage);
  } catch (error) {
    // This claim does not need git, but the agent soon will.
    if (error instanceof Failure) return [error.message];
    throw error;
  }
}
