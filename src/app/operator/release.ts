import type { WorkerContext } from "../../project/context.ts";
import { releaseWork } from "../../queue/admin/release.ts";
import { stintSteps } from "../../queue/tasks/steps.ts";
import { openStintsOf } from "../../queue/tasks/stint.ts";
import { takeSteps } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { markEnd } from "../../store/mail/marks.ts";
import { bestEffort } from "../../system/failure.ts";
import type { Answer } from "../answer.ts";

export async function release(context: WorkerContext): Promise<Answer> {
  const { project, worker } = context;
  // Putting work back must not depend on a git that works.
  const stints = bestEffort(() => openStintsOf(context, worker)) ?? new Map();
  const releasing = (): string[] => {
    takeSteps(project.root, stintSteps(project.root, stints));
    for (const { commit } of stints.values()) markEnd(worker.mailbox, commit);
    return releaseWork(project, worker);
  };
  const released = await withQueue(project.root, releasing, context);
  return { text: () => released.map((path) => `RELEASED: ${path}`), json: () => ({ released }) };
}
