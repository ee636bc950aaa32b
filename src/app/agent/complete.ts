import type { CallerContext, WorkerContext } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { claimWork } from "../../queue/work/claim-work.ts";
import type { Completion } from "../../queue/work/complete-work.ts";
import { completeWork, refuseUnmerged } from "../../queue/work/complete-work.ts";
import { attending } from "../../store/locks.ts";
import { claimableNames } from "../../store/mail/inbox.ts";
import { errorMessage } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import type { Tell } from "../answer.ts";
import type { Section } from "./sections.ts";
import { claimSection, completionSection, tellAgent, tokenSection } from "./sections.ts";

/** Finishes the worker's current work, and says what comes next. Work that it was never shown is shown instead. */
export function complete(context: CallerContext, { mode }: { mode?: ReceiveMode }, tell: Tell): Promise<void> {
  return attending(context, async () => {
    await refuseUnmerged(context);
    const completion = await completeWork(context, mode);
    if (completion) return tellAgent(tell, await afterCompletion(context, completion, mode));
    const { claimed, notices } = await claimWork(context, mode);
    const why =
      "Nothing was completed: this work was never shown to you as it is now. Do what it says, then run: swarmforge complete";
    return tellAgent(tell, [await claimSection(context, { claimed, notices: [why, ...notices] })]);
  });
}

/** What an agent is told once its work is completed. The completion stands, so nothing here may read as its failure. */
export async function afterCompletion(
  context: CallerContext,
  completion: Completion,
  mode?: ReceiveMode,
): Promise<Section[]> {
  const notices = await archiveOwnPane(context);
  // What is left of a batch is shown again, with the commands that now apply.
  if (context.project.profile.complete.claimsNext || completion.isPartial) {
    try {
      const next = await claimWork(context, mode);
      next.notices.unshift(...notices);
      return [completionSection(context, completion), await claimSection(context, next)];
    } catch (error) {
      notices.push(`The next work could not be claimed: ${errorMessage(error)}. Run: swarmforge claim`);
    }
  }
  const token = completion.isPartial || claimableNames(context.worker).length > 0 ? "MAIL_WAITING" : "NO_TASK";
  return [completionSection(context, completion), tokenSection(token, notices)];
}

/** Where the profile says so. Gives a notice if it fails. */
async function archiveOwnPane(context: WorkerContext): Promise<string[]> {
  const { project, env, worker } = context;
  if (!project.profile.complete.archivesPanes) return [];
  if (env.SWARMFORGE_PANE_STUB === undefined && !exists(statePath(project.root, "socket"))) return [];
  try {
    await (await import("../../agents/archive.ts")).archivePanes(context, [worker]);
    return [];
  } catch (error) {
    return [`The pane was not archived: ${errorMessage(error)}.`];
  }
}
