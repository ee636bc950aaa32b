import type { Context } from "../../project/context.ts";
import { speaksUpstream } from "../../project/context.ts";
import { DEFAULT_PRIORITY, parsePriority } from "../../protocol/fields.ts";
import type { Standing } from "../../protocol/tasks/state.ts";
import { isDoneAndMerged, whyNeverDone } from "../../protocol/tasks/state.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { boardError } from "../../queue/board/edit-cards.ts";
import type { NewTask } from "../../queue/tasks/new-task.ts";
import { newTask } from "../../queue/tasks/new-task.ts";
import { allTasks, readStandings } from "../../queue/tasks/standings.ts";
import { withQueue } from "../../store/locks.ts";
import { Failure, usageError } from "../../system/failure.ts";
import { didYouMean } from "../../text/spelling.ts";
import { operands, quoted } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";

export function unknownTask(tasks: Tasks, name: string): Failure {
  const advice =
    didYouMean(
      name,
      allTasks(tasks).map((task) => task.name),
    ) || " To list them, run: swarmforge status --all";
  return new Failure("refused", "unknown-task", `There is no task ${quoted(name)}.${advice}`);
}

/** Where the tasks of these names stand, less those that are done and merged already. */
async function unfinishedAmong(context: Context, names: string[]): Promise<Standing[]> {
  if (names.length === 0) return [];
  const { tasks, standings } = await readStandings(context);
  const named = new Set<Standing>();
  for (const name of names) {
    const task = tasks.find(name.trim());
    const standing = task && tasks.cardOf(task) && standings.find((own) => own.task.id === task.id);
    if (standing) named.add(standing);
    else if (!(await import("../../store/archive.ts")).wasPrunedAsDone(context.project.root, name.trim()))
      throw boardError(`Nothing was made. ${unknownTask(tasks, name).message}`);
  }
  return [...named].filter((standing) => !isDoneAndMerged(standing));
}

export async function task(context: Context, wanted: NewTask): Promise<Answer> {
  const { project } = context;
  const priority = parsePriority(wanted.priority ?? DEFAULT_PRIORITY);
  if (!priority)
    throw usageError(`--priority must be 00 to 99, high, normal or low; got ${quoted(wanted.priority ?? "")}.`);
  const awaited = await unfinishedAmong(context, wanted.after ?? []);
  const others = awaited.map((standing) => standing.task);
  const making = (): ReturnType<typeof newTask> =>
    newTask(project, { ...wanted, priority }, others, speaksUpstream(context));
  const { card, notices, path } = await withQueue(project.root, making, context);
  const hopeless = awaited.flatMap((standing) => {
    const why = whyNeverDone(standing);
    return why
      ? `${quoted(standing.task.name)} ${why}, so this task is stalled. To send it anyway, run: swarmforge retry ${operands([card.name])}`
      : [];
  });
  return {
    text: () => [
      `TASK_ID: ${card.id}`,
      ...(path ? [`HANDOFF QUEUED: ${path}`] : others.map(({ name }) => `WAITING_FOR: ${name}`)),
    ],
    json: () => ({ card, path, after: path ? undefined : others.map(({ name }) => name) }),
    notices: [...notices, ...hopeless, ...(path ? await daemonNotice(project.root) : [])],
  };
}
