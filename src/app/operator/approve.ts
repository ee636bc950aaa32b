import type { Context } from "../../project/context.ts";
import { approveHeld } from "../../queue/approval/holds.ts";
import { withQueue } from "../../store/locks.ts";
import type { Answer } from "../answer.ts";
import { optionalLine } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";

export async function approve(context: Context, id: string): Promise<Answer> {
  const { project } = context;
  const { path, task } = await withQueue(project.root, () => approveHeld(project, id), context);
  const notices = await daemonNotice(project.root);
  return {
    text: () => [`APPROVED: ${path}`, ...optionalLine("TASK_NAME", task)],
    json: () => ({ approved: path, task }),
    notices,
  };
}
