// Which work a handoff came of.

import { allTaskKeysOf, followedIdsOf, isGitHandoff } from "./fields.ts";
import type { Handoff } from "./handoff.ts";
import { header } from "./handoff.ts";
import { parseInstant } from "./time.ts";

/** What links a handoff to others. */
export interface Lineage {
  id: string | undefined;
  /** The ids of the work that its sender had. */
  follows: string[];
  /** Its own task key first, then those it carries. */
  keys: string[];
  task?: string;
}

export function lineageOf(handoff: Handoff): Lineage {
  return {
    id: header(handoff, "id"),
    follows: followedIdsOf(handoff),
    keys: allTaskKeysOf(handoff),
    task: header(handoff, "task"),
  };
}

/** `follows` says so. Upstream's files have none, and there sharing a task is the only sign. */
export function cameOf(result: Lineage, work: Lineage): boolean {
  if (result.follows.length > 0) return result.follows.includes(work.id ?? "");
  const workNames = [...work.keys, work.task];
  return [...result.keys, result.task].some((name) => name !== undefined && workNames.includes(name));
}

/** Whether `sent` is a git handoff that hands on the claimed `work`, rather than an earlier attempt at it. */
export function forwards(sent: Handoff, work: Handoff): boolean {
  const takenAt = Math.max(
    ...[header(work, "dequeued_at"), header(work, "rejected_at")].map((at) => parseInstant(at) ?? 0),
  );
  // A task that was returned stays so, whoever claims the rest of its batch afterwards.
  const isSince =
    header(sent, "course") === "return" || (parseInstant(header(sent, "created_at")) ?? takenAt) >= takenAt;
  return isGitHandoff(sent) && isSince && cameOf(lineageOf(sent), lineageOf(work));
}
