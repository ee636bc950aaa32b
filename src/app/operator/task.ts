import type { Context } from "../../project/context.ts";
import { newTask } from "../../queue/board/edit-cards.ts";
import { withQueue } from "../../store/locks.ts";
import type { Answer } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";

export async function task(context: Context, name: string, text: string | undefined): Promise<Answer> {
  const { project } = context;
  const { card, notices, path } = await withQueue(project.root, () => newTask(project, name, text), context);
  return {
    text: () => [`TASK_ID: ${card.id}`, `HANDOFF QUEUED: ${path}`],
    json: () => ({ card, path }),
    notices: [...notices, ...(await daemonNotice(project.root))],
  };
}
