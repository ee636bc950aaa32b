// Roles keep one branch for all their tasks, so a commit can carry another task's work through a gate.
import { commitOf, shortHash } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { unwantedStretchesOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { handleOf } from "../../store/mail/lookup.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { firstFew, quoted, shellWord } from "../../text/wording.ts";
import { commitsOf, standingAmong } from "../tasks/commits.ts";

export interface Stowaway {
  task: Task;
  /** Newest first. */
  commits: string[];
}

/** The rejected or cancelled work that stands in a held handoff's commit. `approved` are ids of tasks that are let through. */
export function stowawaysIn(checkout: Checkout, tasks: Tasks, held: Handoff, approved: Set<string>): Stowaway[] {
  const tip = commitOf(held);
  if (!tip || !gitFolderOf(checkout.folder)) return [];
  return tasks.records.flatMap((task) => {
    const stretches = approved.has(task.id) && !task.cancelled ? [] : unwantedStretchesOf(task);
    const suspects = commitsOf(checkout, stretches).filter((commit) => !task.passed?.includes(commit));
    const commits = standingAmong(checkout, tasks, suspects, [tip]);
    return commits.length > 0 ? { task, commits } : [];
  });
}

export function stowawayRefusal(held: Mail, stowaways: Stowaway[]): Failure {
  const [name, from] = [header(held.handoff, "task") ?? held.name, header(held.handoff, "from")];
  const lines = stowaways.map(
    ({ task, commits }) =>
      `- ${quoted(task.name)}, which was ${task.cancelled ? "cancelled" : "rejected"}: ${firstFew(commits.map(shortHash), 10)}`,
  );
  const [id, hashes] = [handleOf(held), stowaways.flatMap(({ commits }) => commits.map(shortHash)).join(" ")];
  const message = [
    `Nothing was approved. The commit for ${quoted(name)} also carries work on:`,
    ...lines,
    `To have ${from} take that out: swarmforge reject ${id} --comment ${shellWord(`First run: git revert --no-edit ${hashes}`)}`,
    `To let it through as well: swarmforge approve --anyway ${id}`,
  ];
  const carried = stowaways.map(({ task, commits }) => ({ task: task.name, commits }));
  return new Failure("refused", "carries-other-work", message.join("\n"), { carried });
}
