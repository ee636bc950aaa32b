import type { Stretch, Task } from "../../protocol/tasks/task.ts";
import { withUnsent } from "../../protocol/tasks/task.ts";
import type { TaskChange, Tasks } from "../../protocol/tasks/tasks.ts";
import { instant } from "../../protocol/time.ts";
import type { Step } from "../../store/journal/steps.ts";
import { readTasks } from "../../store/tasks.ts";

export function recordSteps(changes: TaskChange[]): Step[] {
  return changes.length > 0 ? [{ do: "tasks", changes }] : [];
}

export const putting = (tasks: Task[]): Step[] => recordSteps(tasks.map((put) => ({ put })));

/** Remembers commits that a worker leaves behind, by task id. */
export function stintSteps(root: string, stints: Map<string, Stretch>): Step[] {
  const records = stints.size > 0 ? readTasks(root).records : [];
  return putting(records.flatMap((task) => (stints.has(task.id) ? withUnsent(task, stints.get(task.id)) : [])));
}

/** Moves the cards of those of `moving` that have one, and are elsewhere. */
export function laneSteps(tasks: Tasks, moving: Task[], lane: string): Step[] {
  const set = { lane, updated: instant(Date.now()) };
  const changes = moving.flatMap((task) => ((tasks.cardOf(task)?.lane ?? lane) === lane ? [] : { edit: task.id, set }));
  return changes.length > 0 ? [{ do: "cards", changes }] : [];
}
