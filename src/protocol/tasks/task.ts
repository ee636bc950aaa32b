// What is known of a task beyond its card, and how each event changes that. A card has upstream's six columns, and
// mail that has been completed is never listed, so this is all that `status` has to go on.

import {
  carriedKeysOf,
  commitOf,
  DEFAULT_PRIORITY,
  followedIdsOf,
  isApproved,
  isCommitHash,
  priorityOf,
} from "../fields.ts";
import type { Named } from "../formats/roles-tsv.ts";
import type { Handoff } from "../handoff.ts";
import { header } from "../handoff.ts";
import { trueOrAbsent } from "../json.ts";
import { copyName, reservedFor, withoutAttempt, withoutPrefixes } from "../names.ts";
import { recipientRolesOf, senderOf, sentBy } from "../routing.ts";
import type { Course, Order } from "./course.ts";
import { courseOf, isStatedReturn } from "./course.ts";

/** The commits that one worker made for a task: those that lead to `commit`, less all that it had to begin with. */
export interface Stretch {
  commit: string;
  /** Unknown for upstream's mail, and for work that was never claimed. Then only `commit` itself is sure. */
  builtOn?: string[];
  /** The worker that made them. */
  by?: string;
  /** They were made for a batch, and belong to its other tasks too. */
  isShared?: true;
}

/** One handoff of a task. */
export interface Leg extends Partial<Stretch> {
  /** The name of its copies, before any suffix. */
  mail: string;
  /** Its first recipient. */
  to: string;
  at: number;
  /** The worker of a pool whose copy it is that counts. */
  reservedFor?: string;
  from?: string;
  course?: Course;
  priority?: string;
  follows?: string[];
  isStated?: true;
  isApproved?: true;
  /** It is finished work, and the master role has a copy to merge. */
  isForMaster?: true;
}

export interface Task {
  /** Its card's id. Without a card, the key that its mail has. */
  id: string;
  name: string;
  /** In the order of delivery. A card that was made by hand has none. */
  legs: Leg[];
  /** It has not been sent yet, and waits for the tasks with these ids. */
  waits?: { after: string[]; priority: string };
  /** `work` is the file or batch that was completed. */
  dropped?: { at: string; role: string; work: string };
  cancelled?: { at: string; message?: string };
  /** Commits that no leg has. */
  unsent?: (Stretch & { isRejected?: true })[];
  /** Commits of it that the operator has let through a gate inside another task's handoff. */
  passed?: string[];
  /** An approved commit has had all its commits, reverted or let through, so no gate need look for them again. */
  isCleared?: true;
  /** It was deleted or pruned, and is kept only for its unwanted commits. Its name is free. */
  isRetired?: true;
}

export function stretchOf(handoff: Handoff): Stretch | undefined {
  const commit = commitOf(handoff);
  const builtOn = header(handoff, "built_on")?.split(",").filter(isCommitHash);
  return commit
    ? { commit, builtOn, by: sentBy(handoff), isShared: trueOrAbsent(carriedKeysOf(handoff).length > 0) }
    : undefined;
}

export function legOf(handoff: Handoff, mail: string, at: number, order: Order): Leg {
  const recipients = recipientRolesOf(handoff, order.roles);
  const [course, priority, follows] = [courseOf(handoff, order), priorityOf(handoff), followedIdsOf(handoff)];
  return {
    mail,
    to: recipients[0]?.name ?? "",
    at,
    from: senderOf(handoff, order.roles)?.name,
    course,
    priority: priority === DEFAULT_PRIORITY ? undefined : priority,
    follows: follows.length > 0 ? follows : undefined,
    isStated: trueOrAbsent(isStatedReturn(handoff)),
    isApproved: trueOrAbsent(isApproved(handoff)),
    isForMaster: trueOrAbsent(course === "finished" && recipients.some((role) => order.masters.includes(role))),
    ...stretchOf(handoff),
  };
}

/** Whether the copy with this file name is that leg's, however it has been renamed on its way. */
export function isLegOf(leg: Leg | undefined, fileName: string, role: string): boolean {
  const name = withoutAttempt(withoutPrefixes(fileName));
  return leg !== undefined && (leg.mail === name || copyName(leg.mail, reservedFor(name, role)) === name);
}

/** The handoff that finished the task, unless another has come since. */
export function finishOf({ legs }: Task): Leg | undefined {
  const last = legs.at(-1);
  return last?.course === "finished" ? last : undefined;
}

/** The worker of `role` that last handed the task on. */
export function lastWorkerOf({ legs }: Task, role: string): string | undefined {
  return legs.findLast(({ from }) => from === role)?.by;
}

export function returnsOf({ legs }: Task): number {
  return legs.filter(({ course }) => course === "return").length;
}

export function afterApproval(task: Task): Task {
  const unsent = task.unsent?.filter(({ isRejected }) => !isRejected);
  return { ...task, unsent: unsent?.length ? unsent : undefined };
}

/** A delivery that is finished after a crash `isLate`: what came of its first copies may have overtaken it. */
export function afterDelivery(task: Task, leg: Leg, isLate: boolean = false): Task {
  if (task.legs.some(({ mail, commit }) => mail === leg.mail && commit === leg.commit)) return task;
  const later = isLate ? task.legs.filter(({ at }) => at > leg.at) : [];
  const legs = [...task.legs.filter((other) => !later.includes(other)), leg, ...later];
  if (later.length > 0) return { ...task, legs };
  return { ...(leg.isApproved ? afterApproval(task) : task), legs, waits: undefined, dropped: undefined };
}

export function withUnsent(task: Task, stretch: (Stretch & { isRejected?: true }) | undefined): Task {
  return stretch ? { ...task, unsent: [...(task.unsent ?? []), stretch], isCleared: undefined } : task;
}

const asStretch = ({ commit, builtOn, by, isShared }: Leg): Stretch[] =>
  commit ? [{ commit, builtOn, by, isShared }] : [];

export function afterWithdrawal(task: Task, leg: Leg): Task {
  // Without its first note a task would pass for one that was never sent.
  if (leg.course === undefined && task.legs.length === 1) return task;
  return withUnsent({ ...task, legs: task.legs.filter((other) => other !== leg) }, asStretch(leg)[0]);
}

export function allStretchesOf({ legs, unsent = [] }: Task): Stretch[] {
  return [...legs.flatMap(asStretch), ...unsent];
}

/** What must not pass a gate inside another task's handoff. An approval covers all that led up to it. */
export function unwantedStretchesOf(task: Task): Stretch[] {
  if (task.isCleared) return [];
  if (!task.cancelled) return task.unsent?.filter(({ isRejected }) => isRejected) ?? [];
  const legs = task.legs.slice(task.legs.findLastIndex(({ isApproved }) => isApproved) + 1);
  return allStretchesOf({ ...task, legs }).filter(({ isShared }) => !isShared);
}

/**
 * What must not be on the root yet: the work of a task that is cancelled, or that was sent back and is not finished.
 * The master's own commits are there from the start, and so is all that was returned to it.
 */
export function unreadyStretchesOf(task: Task, rootWorkers: Named[]): Stretch[] {
  const { legs, cancelled } = task;
  const isMaster = (worker: string | undefined): boolean => rootWorkers.some(({ name }) => name === worker);
  const start = cancelled ? 0 : legs.findLastIndex(({ to, reservedFor: worker }) => isMaster(worker ?? to)) + 1;
  const end = cancelled ? legs.length : legs.findLastIndex(({ course }) => course === "return");
  const made = legs.slice(start, Math.max(end, 0)).flatMap(asStretch);
  const unready = cancelled
    ? [...made, ...(task.unsent ?? [])].filter(({ isShared }) => !isShared)
    : finishOf(task)
      ? []
      : made;
  return unready.filter(({ by }) => !isMaster(by));
}
