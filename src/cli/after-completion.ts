import { statePath } from "../project/layout.ts";
import type { Project, Role } from "../project/project.ts";
import type { ReceiveMode } from "../protocol/formats/roles-tsv.ts";
import { claim } from "../queue/work/claim-work.ts";
import type { Completion } from "../queue/work/complete-work.ts";
import { waitingNames } from "../store/mail/inbox.ts";
import { errorMessage } from "../system/failure.ts";
import { exists } from "../system/fs/read.ts";
import { claimSection, completionSection, type Section, tokenSection } from "./agent-output.ts";

/** What an agent is told once its work is completed. The completion stands, so nothing here may read as its failure. */
export async function afterCompletion(
  project: Project,
  role: Role,
  completion: Completion,
  forced?: ReceiveMode,
): Promise<Section[]> {
  const notices = await archiveOwnPane(project, role);
  if (project.profile.claimsAfterComplete) {
    try {
      return [completionSection(completion), claimSection(await claim(project, role, forced))];
    } catch (error) {
      notices.push(`The next work could not be claimed: ${errorMessage(error)}. Run: swarmforge claim`);
    }
  }
  return [
    completionSection(completion),
    tokenSection(waitingNames(role).length > 0 ? "MAIL_WAITING" : "NO_TASK", notices),
  ];
}

/** Prints work that the agent was about to finish without ever having been shown it. */
export async function insteadOfCompletion(project: Project, role: Role, forced?: ReceiveMode): Promise<Section> {
  const { claimed, notices } = await claim(project, role, forced);
  const why =
    "Nothing was completed: this work was claimed for you but never shown to you. Do it, then run: swarmforge complete";
  return claimSection({ claimed, notices: [why, ...notices] });
}

/** Where the profile says so. Gives a notice if it fails, which does not undo the completion. */
async function archiveOwnPane(project: Project, role: Role): Promise<string[]> {
  const hasSource = process.env.SWARMFORGE_PANE_STUB !== undefined || exists(statePath(project.root, "socket"));
  if (!project.profile.archivesPanes || !hasSource) return [];
  try {
    await (await import("../agents/tmux/panes.ts")).archivePanes(project, [role]);
    return [];
  } catch (error) {
    return [`The pane was not archived: ${errorMessage(error)}.`];
  }
}
