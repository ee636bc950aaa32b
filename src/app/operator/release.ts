import type { WorkerContext } from "../../project/context.ts";
import { releaseWork } from "../../queue/admin/release.ts";
import { withQueue } from "../../store/locks.ts";
import type { Answer } from "../answer.ts";

export async function release(context: WorkerContext): Promise<Answer> {
  const { project, worker } = context;
  const released = await withQueue(project.root, () => releaseWork(project, worker), context);
  return { text: () => released.map((path) => `RELEASED: ${path}`), json: () => ({ released }) };
}
