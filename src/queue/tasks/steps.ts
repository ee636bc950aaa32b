import type { Task } from "../../protocol/tasks/task.ts";
import type { TaskChange, Tasks } from "../../protocol/tasks/tasks.ts";
import { instant } from "../../protocol/time.ts";
import type { Step } from "../../store/journal/steps.ts";

export function recordSteps(changes: TaskChange[]): Step[] {
  return changes.length > 0 ? [{ do: "tasks", changes }] : [];
}

export const putting = (tasks: Task[]): Step[] => recordSteps(tasks.map((put) => ({ put })));

/** Moves the cards of those of `moving` that have one, and are elsewhere. */
export function laneSteps(tasks: Tasks, moving: Task[], lane: string): Step[] {
  const set = { lane, updated: instant(Date.now()) };
  const changes = moving.flatMap((task) => ((tasks.cardOf(task)?.lane ?? lane) === lane ? [] : { edit: task.id, set }));
  return changes.length > 0 ? [{ do: "cards", changes }] : [];
}
