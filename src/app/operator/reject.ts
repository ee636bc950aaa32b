import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { header } from "../../protocol/handoff.ts";
import { findHeld } from "../../queue/approval/holds.ts";
import { keepCommit } from "../../queue/approval/keep-commit.ts";
import { refuseLongComment, rejectHeld } from "../../queue/approval/reject.ts";
import { withQueue } from "../../store/locks.ts";
import type { Answer } from "../answer.ts";
import { optionalLine } from "../answer.ts";

/** Sends held work back to its sender with a comment, and keeps its commit on a branch. */
export async function reject(context: Context, id: string, comment: string): Promise<Answer> {
  const { project } = context;
  refuseLongComment(comment);
  const chosen = await withQueue(project.root, () => findHeld(project, id), context);
  const branch = await keepCommit(rootCheckout(context), chosen.handoff);
  // It is looked for again, as an approval may have won while git ran.
  const rejection = await withQueue(
    project.root,
    () => rejectHeld(project, findHeld(project, chosen.name), comment),
    context,
  );
  const task = header(chosen.handoff, "task");
  return {
    text: () => [
      `REJECTED: ${rejection.archived}`,
      ...rejection.restored.map((path) => `RESTORED: ${path}`),
      ...optionalLine("BRANCH", branch),
      ...optionalLine("TASK_NAME", task),
    ],
    json: () => ({ ...rejection, branch, task }),
    notices: rejection.role ? [] : ["Its sender is no role, so nobody was told."],
  };
}
