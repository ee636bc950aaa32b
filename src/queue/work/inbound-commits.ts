import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import { commitOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { gitFolderOf, hasLooseObject } from "../../system/git/layout.ts";

/** Merges the work's commits where the profile says so, and gives a notice for each that is gone. */
export async function receiveCommits(context: WorkerContext, items: Mail[]): Promise<string[]> {
  const { project, worker } = context;
  const { merges } = project.profile.claim;
  const commits = items.flatMap(({ handoff }) => {
    const [sender, commit] = [header(handoff, "from"), commitOf(handoff)];
    return sender && commit ? [{ sender, commit }] : [];
  });
  if (commits.length > 0 && merges) refuseLostWorktree(project, worker);
  const gitFolder = commits.length > 0 ? gitFolderOf(worker.worktree) : undefined;
  if (!gitFolder) return [];
  const wanted = merges ? commits : commits.filter(({ commit }) => !hasLooseObject(gitFolder, commit));
  if (wanted.length === 0) return [];
  const { goneMessage, mergeAll, missingAmong } = await import("./merge-commits.ts");
  try {
    const gone = merges ? await mergeAll(context, wanted) : missingAmong(ownCheckout(context), wanted);
    return gone.map(goneMessage);
  } catch (error) {
    if (!(error instanceof Failure) || merges) throw error;
    return [];
  }
}
