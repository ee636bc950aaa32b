import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import type { Project, Role } from "../../project/project.ts";
import { commitOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { gitFolderOf, hasLooseObject } from "../../system/git/layout.ts";

/** Merges the work's commits where the profile says so, and gives a notice for each that is gone. */
export async function receiveCommits(project: Project, role: Role, items: Mail[]): Promise<string[]> {
  const commits = items.flatMap(({ handoff }) => {
    const [sender, commit] = [header(handoff, "from"), commitOf(handoff)];
    return sender && commit ? [{ sender, commit }] : [];
  });
  if (commits.length > 0 && project.profile.mergesOnClaim) refuseLostWorktree(project, role);
  const gitFolder = commits.length > 0 ? gitFolderOf(role.worktree) : undefined;
  if (!gitFolder) return [];
  const { mergesOnClaim } = project.profile;
  const wanted = mergesOnClaim ? commits : commits.filter(({ commit }) => !hasLooseObject(gitFolder, commit));
  if (wanted.length === 0) return [];
  const { goneMessage, mergeAll, missingAmong } = await import("./merge-commits.ts");
  try {
    const gone = mergesOnClaim ? await mergeAll(project, role, wanted) : missingAmong(role, wanted);
    return gone.map(goneMessage);
  } catch (error) {
    if (!(error instanceof Failure) || mergesOnClaim) throw error;
    return [];
  }
}
