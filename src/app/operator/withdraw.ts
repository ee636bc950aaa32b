import type { Context } from "../../project/context.ts";
import { withdrawMail } from "../../queue/admin/withdraw.ts";
import { withQueue } from "../../store/locks.ts";
import type { Answer } from "../answer.ts";
import { optionalLine } from "../answer.ts";

export async function withdraw(context: Context, id: string): Promise<Answer> {
  const { project } = context;
  const { withdrawn, claimedBy, task } = await withQueue(project.root, () => withdrawMail(project, id), context);
  return {
    text: () => [...withdrawn.map((path) => `WITHDRAWN: ${path}`), ...optionalLine("TASK_NAME", task)],
    json: () => ({ withdrawn, claimed_by: claimedBy, task }),
    notices: [
      ...claimedBy.map((role) => `${role} has already claimed its copy, and keeps it.`),
      "Its sender is not told. If the work should go on, send it a note.",
    ],
  };
}
