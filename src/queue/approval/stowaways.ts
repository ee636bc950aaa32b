// Roles keep one branch for all their tasks, so a commit can carry another task's work through a gate.

import { commitOf, shortHash } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { afterApproval, unwantedStretchesOf } from "../../protocol/tasks/task.ts";
import type { TaskChange, Tasks } from "../../protocol/tasks/tasks.ts";
import { handleOf } from "../../store/mail/lookup.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { commitsLackingFrom } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { firstFew, operands, quoted, shellWord } from "../../text/wording.ts";
import { commitsOf, unrevertedAmong } from "../tasks/commits.ts";

export interface Stowaway {
  task: Task;
  /** Those that stand, newest first. */
  commits: string[];
  /** The handoff has every commit of the task, whether it stands or not. */
  isWhole: boolean;
}

/** The rejected or cancelled work that stands in a held handoff's commit. `approved` are ids of tasks that are let through. */
export function stowawaysIn(checkout: Checkout, tasks: Tasks, held: Handoff, approved: Set<string>): Stowaway[] {
  const tip = commitOf(held);
  if (!tip || !gitFolderOf(checkout.folder)) return [];
  const unwanted = tasks.records.flatMap((task) => {
    const stretches = approved.has(task.id) && !task.cancelled ? [] : unwantedStretchesOf(task);
    return stretches.length > 0 ? { task, stretches } : [];
  });
  if (unwanted.length === 0) return [];
  const ends = unwanted.flatMap(({ stretches }) => stretches.map(({ commit }) => commit));
  const lacking = new Set(commitsLackingFrom(checkout, tip, ends));
  return unwanted.flatMap(({ task, stretches }) => {
    const present = stretches.filter(({ commit }) => !lacking.has(commit));
    // A branch can have only the start of a stretch, but that is too rare to look for in every task that ever was.
    if (task.isRetired && present.length === 0) return [];
    const suspects = commitsOf(checkout, stretches).filter((commit) => !task.passed?.includes(commit));
    return {
      task,
      commits: unrevertedAmong(checkout, tasks, suspects, [tip]),
      isWhole: present.length === stretches.length,
    };
  });
}

/** What an approval changes in the records. */
export function afterPassing(tasks: Tasks, stowaways: Stowaway[], approved: Set<string>): TaskChange[] {
  const byTask = Map.groupBy(stowaways, ({ task }) => task.id);
  return tasks.records.flatMap((task): TaskChange | [] => {
    if (approved.has(task.id) && task.unsent && !task.cancelled) return { put: afterApproval(task) };
    const own = byTask.get(task.id) ?? [];
    const [passed, isWhole] = [own.flatMap(({ commits }) => commits), own.some((stowaway) => stowaway.isWhole)];
    if (isWhole && task.isRetired) return { forget: task.id };
    if (!isWhole && passed.length === 0) return [];
    return {
      put: { ...task, passed: [...new Set([...(task.passed ?? []), ...passed])], isCleared: trueOrAbsent(isWhole) },
    };
  });
}

export function stowawayRefusal(held: Mail, stowaways: Stowaway[]): Failure {
  const [name, from] = [header(held.handoff, "task") ?? held.name, header(held.handoff, "from")];
  const lines = stowaways.map(
    ({ task, commits }) =>
      `- ${quoted(task.name)}, which was ${task.cancelled ? "cancelled" : "rejected"}: ${firstFew(commits.map(shortHash), 10)}`,
  );
  const id = handleOf(held);
  const dead = stowaways.flatMap(({ task, commits }) => (task.cancelled ? commits.map(shortHash) : []));
  // A rejected task is being mended on top of those commits, and reverting them would take its work away.
  const mended = stowaways.flatMap(({ task }) => (task.cancelled ? [] : task.name));
  const reverting = shellWord(`First run: git revert --no-edit ${dead.join(" ")}`);
  const message = [
    `Nothing was approved. The commit for ${quoted(name)} also carries work on:`,
    ...lines,
    ...(dead.length > 0
      ? [`To have ${from} take out what is cancelled: swarmforge reject ${id} --comment ${reverting}`]
      : []),
    ...(mended.length > 0
      ? [`Once what was rejected is held again, approve them together: swarmforge approve ${id} ${operands(mended)}`]
      : []),
    `To let it through as well: swarmforge approve --anyway ${id}`,
  ];
  const carried = stowaways.map(({ task, commits }) => ({ task: task.name, commits }));
  return new Failure("refused", "carries-other-work", message.join("\n"), { carried });
}
