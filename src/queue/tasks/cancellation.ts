// What the holder of a cancelled task has to undo.

import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { shortHash } from "../../protocol/fields.ts";
import type { Cancellation } from "../../protocol/tasks/cancelled.ts";
import { uncancelled } from "../../protocol/tasks/duties.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { allStretchesOf, withUnsent } from "../../protocol/tasks/task.ts";
import type { Mail } from "../../store/mail/mail.ts";
import type { Work } from "../../store/mail/work.ts";
import { isMidMerge } from "../../system/git/layout.ts";
import { inboundOf } from "../work/inbound-commits.ts";
import type { Assignment } from "./assignment.ts";
import { headOf } from "./assignment.ts";
import { commitsOf, unrevertedAmong } from "./commits.ts";
import { stintOf } from "./stint.ts";

export async function cancellationsFor(
  context: WorkerContext,
  work: Work | undefined,
  items: Mail[],
  { tasks, duties }: Assignment,
  cancelled: Task[],
): Promise<Cancellation[]> {
  const head = await headOf(context, context.worker);
  const stint = work && stintOf(context, work, items, duties);
  // Merging the rest of a batch brings in whatever those commits were made on top of.
  const coming = context.project.profile.claim.merges ? [] : inboundOf(uncancelled(items, duties));
  const checkout = ownCheckout(context);
  return cancelled.map((task) => {
    const isHeld = duties.some((duty) => duty.task.id === task.id);
    const stretches = allStretchesOf(withUnsent(task, isHeld ? stint : undefined)).filter(({ isShared }) => !isShared);
    const tips = head ? [head, ...coming.map(({ commit }) => commit)] : [];
    const revert = head ? unrevertedAmong(checkout, tasks, commitsOf(checkout, stretches), tips).map(shortHash) : [];
    const isInBatch = isHeld && duties.some((duty) => duty.task.id !== task.id);
    return {
      task: task.name,
      message: task.cancelled?.message,
      revert,
      isInBatch,
      isMidMerge: isHeld && isMidMerge(checkout.folder),
    };
  });
}
