// What the daemon does for tasks between deliveries.

import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { cardNamed, DONE_LANE } from "../../protocol/cards.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import { originalName } from "../../protocol/names.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import type { Leg, Task } from "../../protocol/tasks/task.ts";
import { afterDelivery, finishOf, legOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { retirementOf } from "../../protocol/tasks/tasks.ts";
import { parseInstant } from "../../protocol/time.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import { withQueue } from "../../store/locks.ts";
import { surveyMail } from "../../store/mail/survey.ts";
import { readTasks } from "../../store/tasks.ts";
import { sleep } from "../../system/clock.ts";
import type { LockWait } from "../../system/fs/lock.ts";
import { exists } from "../../system/fs/read.ts";
import { soleMaster } from "../board/edit-cards.ts";
import { hasTask } from "./assignment.ts";
import { mergedAmong } from "./merged.ts";
import type { Start } from "./new-task.ts";
import { planStart, startTasks } from "./new-task.ts";
import { finishingCommits } from "./standings.ts";
import { laneSteps, recordSteps } from "./steps.ts";

/** Cards that are under way and have no record, as those of an earlier version or of upstream's script. */
function unrecorded(tasks: Tasks): Task[] {
  const open = tasks.cards?.filter(({ lane }) => lane !== DONE_LANE) ?? [];
  return open.map((card) => tasks.forCard(card)).filter((task) => !tasks.isRecorded(task));
}

/** Their records, as the copies of their mail tell them. With `all`, also of tasks that are done but not merged yet. */
function fromHistory(project: Project, tasks: Tasks, wanted: Task[], all: boolean): Task[] {
  const found = new Map(wanted.map((task) => [task.id, task]));
  const legs: [Task, Leg][] = [];
  surveyMail(
    project,
    {
      mail(file, owner) {
        if (file.defect !== undefined || !owner || file.place.state === "withdrawn") return;
        const { handoff, name, place } = file;
        const course = hasTask(file) ? courseOf(handoff, project.pipeline) : "reverse";
        for (const task of course === "reverse" ? [] : tasks.of(handoff)) {
          const isUnmerged =
            all && course === "finished" && place.isLive && !tasks.isRecorded(task) && tasks.isDone(task);
          if (isUnmerged) found.set(task.id, task);
          if (!found.has(task.id)) continue;
          const at = parseInstant(header(handoff, "enqueued_at")) ?? 0;
          legs.push([task, legOf(handoff, originalName(name, owner.name), at, project.pipeline)]);
        }
      },
    },
    { onlyCopies: true },
  );
  for (const [{ id }, leg] of legs.sort(([, a], [, b]) => a.at - b.at)) {
    const task = found.get(id);
    if (task) found.set(id, afterDelivery(task, leg));
  }
  return [...found.values()];
}

/** Records that have nothing more to say. A card that was moved to `done` by another hand counts as merged. */
function spent(tasks: Tasks, merged: Set<string>): Task[] {
  return tasks.records.filter((task) => {
    if (tasks.isOrphan(task) && !task.isRetired && (!task.cancelled || cardNamed(tasks.cards ?? [], task.name)))
      return true;
    const finish = finishOf(task);
    return !task.cancelled && (finish ? merged.has(finish.commit ?? "") || !finish.commit : tasks.isDone(task));
  });
}

function isDue(tasks: Tasks, { waits }: Task): boolean {
  const isOver = (id: string): boolean => {
    const card = tasks.cardOf({ id });
    return card?.lane === DONE_LANE && !tasks.isRecorded(tasks.forCard(card));
  };
  return waits?.after.every(isOver) ?? false;
}

export interface Upkeep {
  /** The notes of the tasks that no longer wait. */
  sent: string[];
  /** A task is finished and not merged, and no command of ours need follow its merge. */
  awaitsGit: boolean;
  hasWaiters: boolean;
}

/** Only a task that has nobody left to merge it, or that another waits for, is worth asking git about. */
function watchedFinishes(tasks: Tasks): Task[] {
  const awaited = tasks.awaited();
  return tasks.records.filter(
    (task) =>
      !task.cancelled && finishOf(task) && (awaited.has(task.id) || task.dropped || !finishOf(task)?.isForMaster),
  );
}

/** `isFirst` also clears what killed commands and upstream's scripts have left. History is read without the lock. */
export async function keepTasks(context: Context, isFirst: boolean, wait: LockWait): Promise<Upkeep> {
  const { project } = context;
  const { root } = project;
  const seen = readTasks(root);
  const isNew = seen.cards !== undefined && !exists(statePath(root, "records"));
  const strangers = unrecorded(seen);
  const adopted = strangers.length > 0 || (isNew && isFirst) ? fromHistory(project, seen, strangers, isNew) : [];
  const watched = watchedFinishes(seen);
  const merged = await mergedAmong(context, finishingCommits(isFirst ? seen.records : watched));
  const awaitsGit = finishingCommits(watched).some((commit) => !merged.has(commit));
  const hasWork =
    adopted.length > 0 || spent(seen, merged).length > 0 || seen.records.some((task) => isDue(seen, task));
  const hasWaiters = seen.records.some(({ waits }) => waits);
  if (!hasWork) return { sent: [], awaitsGit, hasWaiters };

  const settle = (): void => {
    const tasks = readTasks(root);
    const over = spent(tasks, merged);
    const isStillStranger = (task: Task): boolean =>
      !tasks.isRecorded(task) && tasks.cardOf(task)?.lane === seen.cardOf(task)?.lane;
    takeAllOrNone(root, [
      ...laneSteps(tasks, over.filter(finishOf), DONE_LANE),
      ...recordSteps([
        ...over.flatMap((task) => (tasks.isOrphan(task) ? retirementOf(task, Date.now()) : { forget: task.id })),
        ...adopted.filter(isStillStranger).map((put) => ({ put })),
      ]),
    ]);
  };
  await withQueue(root, settle, wait);
  return { sent: await sendDue(project, wait), awaitsGit, hasWaiters };
}

/** So many are sent under one hold of the lock. */
const STARTS_AT_ONCE = 100;

/** One that cannot be sent keeps no other waiting. Its fault is thrown at the end. */
async function sendDue(project: Project, wait: LockWait): Promise<string[]> {
  const faults = new Map<string, unknown>();
  const sendSome = (): string[] => {
    const tasks = readTasks(project.root);
    const starts: Start[] = [];
    for (const task of tasks.records) {
      if (starts.length === STARTS_AT_ONCE || faults.has(task.id) || !isDue(tasks, task)) continue;
      try {
        starts.push(
          planStart(project, task, findNamed(project.roles, tasks.cardOf(task)?.lane) ?? soleMaster(project)),
        );
      } catch (error) {
        faults.set(task.id, error);
      }
    }
    return startTasks(project, starts);
  };
  const sent: string[] = [];
  for (let count = STARTS_AT_ONCE; count === STARTS_AT_ONCE;) {
    // Commands that poll for the lock need a gap to find it free.
    if (sent.length > 0) await sleep(20);
    const paths = await withQueue(project.root, sendSome, wait);
    sent.push(...paths);
    count = paths.length;
  }
  for (const fault of faults.values()) throw fault;
  return sent;
}
