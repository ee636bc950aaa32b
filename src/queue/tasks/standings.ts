import type { Context } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import type { Standing } from "../../protocol/tasks/state.ts";
import { standingOf } from "../../protocol/tasks/state.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { finishOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { readTasks } from "../../store/tasks.ts";
import { mergedAmong } from "./merged.ts";
import type { Search } from "./whereabouts.ts";
import { locate } from "./whereabouts.ts";

/** The cards in the board's order, then the tasks that have none. */
export function allTasks(tasks: Tasks): Task[] {
  const { cards = [] } = tasks;
  const loose = tasks.records.filter((task) => !task.isRetired && !tasks.cardOf(task) && !tasks.isOrphan(task));
  return [...cards.map((card) => tasks.forCard(card)), ...loose];
}

export const finishingCommits = (tasks: Task[]): string[] => tasks.flatMap((task) => finishOf(task)?.commit ?? []);

/** `merged` has those of the tasks' finishing commits that are on the root's branch. */
export function standingsOf(
  project: Project,
  tasks: Tasks,
  chosen: Task[],
  merged: Set<string>,
  search?: Search,
): Standing[] {
  const isMerged = (task: Task): boolean => {
    const finish = finishOf(task);
    return finish !== undefined && (finish.commit === undefined || merged.has(finish.commit));
  };
  const open = chosen.filter((task) => !task.cancelled && (finishOf(task) ? !isMerged(task) : !tasks.isDone(task)));
  const places = locate(project, tasks, open, search);
  return chosen.flatMap((task) => {
    const evidence = { card: tasks.cardOf(task), where: places.get(task.id), isMerged: isMerged(task) };
    return standingOf(task, evidence, project.pipeline) ?? [];
  });
}

export async function readStanding(context: Context, tasks: Tasks, task: Task): Promise<Standing | undefined> {
  return standingsOf(context.project, tasks, [task], await mergedAmong(context, finishingCommits([task])))[0];
}

const LOOKS = 3;

/** Takes no lock. A file that moves while the folders are listed can be missed, so a task that seems lost is looked for again. */
export async function readStandings(
  context: Context,
  search?: Search,
): Promise<{ tasks: Tasks; standings: Standing[] }> {
  const { project } = context;
  let suspects: Set<string> | undefined;
  for (let look = 1; ; look++) {
    const tasks = readTasks(project.root);
    const merged = await mergedAmong(context, finishingCommits(tasks.records));
    const standings = standingsOf(project, tasks, allTasks(tasks), merged, look === 1 ? search : undefined);
    const isLost = ({ state, task }: Standing): boolean => state === "dropped" && !task.dropped;
    const lost = new Set(standings.filter(isLost).map(({ task }) => task.id));
    suspects = suspects?.intersection(lost) ?? lost;
    if (suspects.size > 0 && look < LOOKS) continue;
    // One that an earlier look found is on the move.
    for (const standing of standings)
      if (isLost(standing) && !suspects.has(standing.task.id)) standing.state = "queued";
    return { tasks, standings };
  }
}
