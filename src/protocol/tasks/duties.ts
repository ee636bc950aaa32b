// What a worker owes to each task of its current work.

import { PUT_BACK_STAMPS, taskKeyOf } from "../fields.ts";
import { roleOf } from "../formats/roles-tsv.ts";
import type { Handoff } from "../handoff.ts";
import { header } from "../handoff.ts";
import { forwards } from "../lineage.ts";
import type { Order } from "./course.ts";
import { isOnlyToMerge } from "./course.ts";
import type { Task } from "./task.ts";
import { isLegOf } from "./task.ts";
import type { Tasks } from "./tasks.ts";

export interface Item {
  /** Its file's name. */
  name: string;
  handoff: Handoff;
}

export interface Duty<I extends Item = Item> {
  /**
   * `open`: to be done and handed on. `sent`: handed on or returned already. `merge`: only to be merged.
   * `elsewhere`: later mail has the task, or it is done.
   */
  kind: "open" | "sent" | "merge" | "cancelled" | "elsewhere";
  task: Task;
  /** As the item has them. */
  key: string;
  name: string;
  item: I;
}

export interface Holder {
  tasks: Tasks;
  order: Order;
  role: string;
  /** What it has sent of this work, whether or not that has been delivered. */
  onward: Handoff[];
}

/** Whether a handoff that came of this item has taken the task on. */
export function hasLeft(task: Task, item: Handoff): boolean {
  const [id, recipient] = [header(item, "id"), header(item, "recipient")];
  return id !== undefined && task.legs.some(({ from, follows }) => from === recipient && follows?.includes(id));
}

function kindOf(task: Task, item: Item, { tasks, order, role, onward }: Holder): Duty["kind"] {
  if (task.cancelled) return "cancelled";
  if (isOnlyToMerge(item.handoff, order)) return "merge";
  const takesIt = (sent: Handoff): boolean => forwards(sent, item.handoff) && tasks.isIn(sent, task);
  if (hasLeft(task, item.handoff) || onward.some(takesIt)) return "sent";
  const index = task.legs.findLastIndex((leg) => isLegOf(leg, item.name, role));
  if (index >= 0) return index === task.legs.length - 1 ? "open" : "elsewhere";
  return tasks.isDone(task) ? "elsewhere" : "open";
}

/** The role has since sent the task back to this item's sender, whose mended work will bring the item's commits again. */
function isOvertakenByReturn({ task: { legs }, item }: Duty, role: string): boolean {
  const index = legs.findLastIndex((leg) => isLegOf(leg, item.name, role));
  const later = index < 0 ? [] : legs.slice(index + 1);
  return later.some(({ isStated, from, to }) => isStated && from === role && to === legs[index]?.from);
}

export function dutiesOf<I extends Item>(items: I[], holder: Holder): Duty<I>[] {
  return items.flatMap((item) => {
    const duties = holder.tasks.keyed(item.handoff).map(({ key, task }): Duty<I> => {
      const name = (key === taskKeyOf(item.handoff) && header(item.handoff, "task")) || task.name;
      return { kind: kindOf(task, item, holder), task, key, name, item };
    });
    // A second handoff for one task, or a broadcast's second copy, has commits of its own that must not end here.
    const [own] = duties;
    const isStray = own && duties.every(({ kind }) => kind === "elsewhere");
    if (isStray && !isOvertakenByReturn(own, holder.role)) own.kind = "open";
    return duties;
  });
}

/** One duty for each task that has any of that kind. */
export function ofKind<D extends Duty>(
  duties: D[],
  kind: Duty["kind"],
  isWanted: (duty: D) => boolean = () => true,
): D[] {
  const byTask = Map.groupBy(
    duties.filter((duty) => duty.kind === kind && isWanted(duty)),
    ({ task }) => task.id,
  );
  return [...byTask.values()].flatMap((own) => own.slice(0, 1));
}

/** What other workers of its role did on these tasks. It need not have come with them: a role may return work unmerged. */
export function colleaguesAttempts(open: Duty[], worker: string): { sender: string; commit: string }[] {
  return open.flatMap(({ task, item: { handoff } }) => {
    const isAgain = PUT_BACK_STAMPS.some((name) => header(handoff, name));
    const latest = [task.legs.slice(0, -1), (isAgain && task.unsent) || []].flatMap((stretches) => [
      ...new Map(stretches.map(({ by, commit }) => [by, commit])),
    ]);
    return latest.flatMap(([by, commit]) =>
      by && commit && by !== worker && roleOf(by) === roleOf(worker) ? { sender: by, commit } : [],
    );
  });
}

/** The items that have no task, or one that is not cancelled. */
export function uncancelled<I extends Item>(items: I[], duties: Duty<I>[]): I[] {
  const byItem = Map.groupBy(duties, ({ item }) => item);
  return items.filter((item) => byItem.get(item)?.some(({ kind }) => kind !== "cancelled") ?? true);
}
