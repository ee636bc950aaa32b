// The one place in which each task is.

import type { Card } from "../cards.ts";
import { DONE_LANE } from "../cards.ts";
import type { Order } from "./course.ts";
import type { Task } from "./task.ts";
import { finishOf } from "./task.ts";

export type TaskState = "waiting" | "queued" | "working" | "held" | "dropped" | "cancelled" | "done";

/** Where a task's unfinished mail is. Mail that has failed waits for the operator, as held mail does. */
export interface Whereabouts {
  state: "queued" | "working" | "held";
  role: string;
  /** The one of a pool that works on it. */
  worker?: string;
}

export interface Standing {
  task: Task;
  state: TaskState;
  /** Absent for a task that is done. */
  role?: string;
  worker?: string;
  /** It is done, but its commit is not on the root's branch yet. `lost` if no mail is left that would bring it there. */
  unmerged?: "due" | "lost";
}

export interface Evidence {
  card: Card | undefined;
  where: Whereabouts | undefined;
  /** Whether the commit that finished it is an ancestor of the root's HEAD. */
  isMerged: boolean;
}

/** Without a card nothing says that a task has to come back to be merged, so the last role may be its end. */
export function endsAt(role: string | undefined, card: Card | undefined, order: Order): boolean {
  return !card && role === order.last?.name;
}

/** Undefined for a task without a card that has come to its end. */
export function standingOf(task: Task, { card, where, isMerged }: Evidence, order: Order): Standing | undefined {
  const finish = finishOf(task);
  const role = card?.lane ?? task.dropped?.role ?? task.legs.at(-1)?.to;
  if (task.cancelled) return { task, state: "cancelled", role };
  if (finish && (!card || card.lane === DONE_LANE || task.dropped)) {
    if (isMerged) return { task, state: "done" };
    if (where || !finish.isForMaster) return { task, state: "done", unmerged: where ? "due" : "lost" };
    return { task, state: "dropped", role: order.masters[0]?.name };
  }
  if (role === DONE_LANE && card) return { task, state: "done" };
  if (where) return { task, ...where };
  if (task.legs.length === 0 && !task.dropped) return card && { task, state: "waiting", role };
  return endsAt(role, card, order) ? undefined : { task, state: "dropped", role };
}

/** Whether a task that waits for this one may be sent. */
export function isDoneAndMerged(standing: Standing | undefined): boolean {
  return standing?.state === "done" && !standing.unmerged;
}

/** Why a task that waits for this one would wait for ever, as a phrase. A dropped one is a stall of its own. */
export function whyNeverDone(standing: Standing | undefined): string | undefined {
  if (!standing) return "has been deleted";
  if (standing.state === "cancelled") return "is cancelled";
  return standing.unmerged === "lost" ? "is done, but was not sent to the master role to be merged" : undefined;
}
