import { statePath } from "../project/layout.ts";
import type { Task } from "../protocol/tasks/task.ts";
import type { TaskChange } from "../protocol/tasks/tasks.ts";
import { Tasks } from "../protocol/tasks/tasks.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { MIB, readText } from "../system/fs/read.ts";
import { readCards } from "./board.ts";

const FORMAT = 1;

function readRecords(root: string): Task[] {
  const path = statePath(root, "records");
  const text = readText(path, 256 * MIB);
  if (text === undefined) return [];
  const stored = bestEffort(() => JSON.parse(text));
  if (stored?.format === FORMAT && Array.isArray(stored.tasks)) return stored.tasks;
  const message =
    stored?.format > FORMAT
      ? `${path} has format ${stored.format}, and this version reads ${FORMAT}. Use the swarmforge that wrote it.`
      : `${path} is damaged. Move it away: the daemon then finds each card's mail again, but not which tasks were cancelled or wait for others.`;
  throw new Failure("environment", "unreadable-file", message);
}

export function readTasks(root: string): Tasks {
  return new Tasks(readRecords(root), () => readCards(root));
}

/** One atomic write. Call with the queue locked, and with `tasks` only if they were read under that lock. */
export function changeTasks(root: string, changes: TaskChange[], tasks?: Tasks): void {
  if (changes.length === 0) return;
  const changed = tasks ?? readTasks(root);
  for (const change of changes) changed.apply(change);
  writeDurably(statePath(root, "records"), `${JSON.stringify({ format: FORMAT, tasks: changed.records })}\n`);
}
