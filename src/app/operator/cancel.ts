import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { shortHash } from "../../protocol/fields.ts";
import { isDoneAndMerged } from "../../protocol/tasks/state.ts";
import { allStretchesOf } from "../../protocol/tasks/task.ts";
import { refuseLongComment } from "../../queue/approval/reject.ts";
import { cancelTask, stintsFor } from "../../queue/tasks/cancel.ts";
import { branchesWith, commitsOf } from "../../queue/tasks/commits.ts";
import { mergedAmong } from "../../queue/tasks/merged.ts";
import { finishingCommits, standingsOf } from "../../queue/tasks/standings.ts";
import { withQueue } from "../../store/locks.ts";
import { readTasks } from "../../store/tasks.ts";
import { Failure } from "../../system/failure.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { tidied } from "../../text/lines.ts";
import { firstFew, quoted } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";
import { unknownTask } from "./task.ts";

export async function cancel(context: Context, typedName: string, typedMessage: string = ""): Promise<Answer> {
  const { project } = context;
  const [name, message] = [typedName.trim(), tidied(typedMessage) || undefined];
  refuseLongComment(typedMessage);
  const tasks = readTasks(project.root);
  const known = tasks.named(name);
  const [standing] = standingsOf(project, tasks, [known], await mergedAmong(context, finishingCommits([known])));
  if (isDoneAndMerged(standing)) {
    const advice = "To undo it, make a task of that.";
    throw new Failure(
      "refused",
      "task-done",
      `Task ${quoted(known.name)} is done and merged, so there is nothing to cancel. ${advice}`,
    );
  }
  const stints = stintsFor(context, known);
  const cancelled = await withQueue(project.root, () => cancelTask(project, name, message, stints), context);
  if (!cancelled) throw unknownTask(tasks, name);

  const { task, withdrawn } = cancelled;
  const holders = cancelled.holders.map((worker) => worker.name);
  const checkout = rootCheckout(context);
  const commits = gitFolderOf(project.root) ? commitsOf(checkout, allStretchesOf(task)) : [];
  const branches = branchesWith(checkout, commits);
  const advice = `Its commits stay on those branches, and go along with later tasks unless they are reverted: ${firstFew(commits.map(shortHash), 20)}`;
  return {
    text: () => [
      `CANCELLED: ${task.name}`,
      ...withdrawn.map((path) => `WITHDRAWN: ${path}`),
      ...branches.map((branch) => `BRANCH: ${branch}`),
      `TASK_NAME: ${task.name}`,
    ],
    json: () => ({ task: task.name, withdrawn, holders, branches, commits }),
    notices: [
      ...holders.map((holder) => `${holder} has it in hand, and is told to stop and what to revert.`),
      ...(branches.length > 0 ? [advice] : []),
    ],
  };
}
