import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { shortHash } from "../../protocol/fields.ts";
import { branchOf } from "../../protocol/formats/roles-tsv.ts";
import { isDoneAndMerged } from "../../protocol/tasks/state.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { allStretchesOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { refuseLongComment } from "../../queue/approval/reject.ts";
import { cancelTask, tooLateToCancel } from "../../queue/tasks/cancel.ts";
import { branchesWith, commitsOf, unrevertedAmong } from "../../queue/tasks/commits.ts";
import { readStanding } from "../../queue/tasks/standings.ts";
import { openStintsOf } from "../../queue/tasks/stint.ts";
import { withQueue } from "../../store/locks.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { tidied } from "../../text/lines.ts";
import { plural, shellLine } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";
import { unknownTask } from "./task.ts";

function holdersOf({ workers }: Project, tasks: Tasks, task: Task): Worker[] {
  const hasIt = ({ handoff }: Mail): boolean => tasks.isIn(handoff, task);
  return workers.filter((worker) => currentWork(worker).flatMap(itemsOf).some(hasIt));
}

export async function cancel(context: Context, typedName: string, typedMessage: string = ""): Promise<Answer> {
  const { project } = context;
  const [name, message] = [typedName.trim(), tidied(typedMessage) || undefined];
  refuseLongComment(typedMessage);
  const tasks = readTasks(project.root);
  const known = tasks.named(name);
  if (isDoneAndMerged(await readStanding(context, tasks, known))) throw tooLateToCancel(known);
  const stints = known.cancelled
    ? []
    : holdersOf(project, tasks, known).flatMap((worker) => openStintsOf(context, worker).get(known.id) ?? []);
  const cancelled = await withQueue(project.root, () => cancelTask(project, name, message, stints), context);
  if (!cancelled) throw unknownTask(tasks, name);

  const { task, withdrawn } = cancelled;
  const holders = cancelled.holders.map((worker) => worker.name);
  const checkout = rootCheckout(context);
  const commits = gitFolderOf(project.root) ? commitsOf(checkout, allStretchesOf(task)) : [];
  const own =
    commits.length > 0
      ? commitsOf(
          checkout,
          allStretchesOf(task).filter(({ isShared }) => !isShared),
        )
      : [];
  const branches = branchesWith(checkout, commits);
  const others = project.workers.filter(
    (worker) =>
      !cancelled.holders.includes(worker) && (worker.worktree === project.root || branches.includes(branchOf(worker))),
  );
  const advice = [...new Set(others.map(({ worktree }) => worktree))].flatMap((folder) => {
    const standing = gitFolderOf(folder)
      ? unrevertedAmong({ ...checkout, folder }, readTasks(project.root), own, ["HEAD"])
      : [];
    const reverting = shellLine(["git", "-C", folder, "revert", "--no-edit", ...standing.map(shortHash)]);
    return standing.length > 0
      ? `Its work would go along with later tasks. While no agent is at work there, run: ${reverting}`
      : [];
  });
  const shared = commits.length - own.length;
  return {
    text: () => [
      `CANCELLED: ${task.name}`,
      ...withdrawn.map((path) => `WITHDRAWN: ${path}`),
      ...branches.map((branch) => `BRANCH: ${branch}`),
      `TASK_NAME: ${task.name}`,
    ],
    json: () => ({ task: task.name, withdrawn, holders, branches, commits: own }),
    notices: [
      ...holders.map((holder) => `${holder} has it in hand, and is told to stop and what to revert.`),
      ...advice,
      ...(shared > 0
        ? [`It shares ${plural(shared, "commit")} with the rest of a batch, which cannot be reverted whole.`]
        : []),
    ],
  };
}
