// What a lent worker has sent and completed enters the ordinary path here. All of it runs with the queue locked.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { poolName } from "../../project/roles.ts";
import { commitOf, followedIdsOf, priorityOf, recipientsOf, taskKeyOf } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { composeHandoff, header, parseHandoff, renderHandoff } from "../../protocol/handoff.ts";
import type { HeaderValues } from "../../protocol/headers.ts";
import { nameFromHeaders, submitId } from "../../protocol/names.ts";
import { courseOf, isOnlyToMerge } from "../../protocol/tasks/course.ts";
import type { Stretch } from "../../protocol/tasks/task.ts";
import { stretchOf, withUnsent } from "../../protocol/tasks/task.ts";
import { instant } from "../../protocol/time.ts";
import { handBack } from "../../queue/admin/hand-back.ts";
import { needsApproval } from "../../queue/approval/rule.ts";
import { liveDuplicates } from "../../queue/send/duplicates.ts";
import { numbered } from "../../queue/send/outgoing.ts";
import { planEnding } from "../../queue/tasks/ending.ts";
import { putting } from "../../queue/tasks/steps.ts";
import { planCompletion, planPartialCompletion } from "../../queue/work/complete-work.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Link } from "../../store/links.ts";
import { endClaim, workOfClaim } from "../../store/links.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { pathsOf } from "../../store/mail/mail.ts";
import { markPath } from "../../store/mail/marks.ts";
import type { Numbering } from "../../store/mail/sequence.ts";
import { withReason } from "../../store/mail/set-aside.ts";
import type { Work } from "../../store/mail/work.ts";
import { itemsOf } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import { quoted } from "../../text/wording.ts";
import { KEPT_REFS } from "../packs.ts";
import type { ItemOf } from "../wire.ts";
import type { Sender } from "./check-mail.ts";
import { claimOf, needsNewEdition } from "./lend.ts";

export type Verdict = { fault: string } | { fault?: undefined; steps: Step[]; event: string };

export const isAmong = (commits: string[], short: string): boolean => commits.some((full) => full.startsWith(short));

export function takeMailFrom(
  project: Project,
  link: Link,
  sender: Sender,
  item: ItemOf<"mail">,
  commits: string[],
): Verdict {
  const handoffs = item.files.map(({ text }) => parseHandoff(text));
  const absent = handoffs.map(commitOf).find((commit) => commit && !isAmong(commits, commit));
  if (absent) return { fault: `its commit, ${absent}, did not come with it` };
  const [worker, claim] = [sender.role.workers.find(({ name }) => name === sender.name), claimOf(link, sender.name)];
  const work = workOfClaim(worker, claim);
  if (!worker || (item.claim !== undefined && (!work || item.claim !== claim?.number)))
    return { steps: handoffs.flatMap((handoff) => settingAside(sender, handoff)), event: "set-aside" };
  const items = itemsOf(work);
  const fault = handoffs.map((handoff) => taskFault(project, link, worker, items, handoff)).find(Boolean);
  if (fault) return { fault };
  const [first] = handoffs as [Handoff];
  const commit = commitOf(first);
  const sending = commit && { recipients: recipientsOf(first), taskKey: taskKeyOf(first), commit };
  // The machine cannot tell that a repeated `submit` is one, as the first has left it.
  if (sending && liveDuplicates(project, worker.role, sending).length > 0)
    return { steps: [], event: "already-delivered" };

  const files = numbered(project, worker, handoffs, (handoff, numbering) =>
    reissued(project, worker, items, handoff, numbering),
  );
  const steps = files.map(({ path, text }): Step => ({ do: "offer", path, text }));
  if (claim && commit && item.claim !== undefined) claim.isHandedOn = true;
  if (work && commit && item.claim !== undefined)
    steps.push({ do: "write", path: markPath(work, "onward"), text: files[0]?.name ?? "" });
  if (work) steps.push(...lateCommitSteps(project, work, stretchOf(first)));
  const task_base_commit = header(first, "task_base_commit");
  // If this is rejected, the work is done again from the same base.
  if (work && task_base_commit && needsApproval(first, project))
    steps.push({ do: "stamp", paths: pathsOf(items), set: { task_base_commit } });
  return { steps, event: "received" };
}

const showingAgain = (work: Work): Step => ({ do: "write", path: markPath(work, "unseen"), text: "" });

/** Commits that were made for a task before its machine heard of the cancellation. Their worker is told of them too. */
function lateCommitSteps({ root }: Project, work: Work, stretch: Stretch | undefined): Step[] {
  const tasks = stretch && readTasks(root);
  const own = itemsOf(work).flatMap(({ handoff }) => tasks?.of(handoff) ?? []);
  const late = own.filter((task) => !task.unsent?.some(({ commit }) => commit === stretch?.commit));
  // While a task of the work lives, the commits are its own too.
  if (late.length === 0 || !own.every(({ cancelled }) => cancelled)) return [];
  return [...putting(late.map((task) => withUnsent(task, stretch))), showingAgain(work)];
}

/** With the home's number and time, so that ids stay unique and no other clock orders the mail. */
function reissued(
  { pipeline }: Project,
  worker: Worker,
  current: Mail[],
  handoff: Handoff,
  { sequence, at }: Numbering,
): { name: string; text: string } {
  const currentIds = current.map((item) => header(item.handoff, "id"));
  const values: HeaderValues = {
    ...Object.fromEntries(handoff.headers.map(({ name, value }) => [name, value])),
    id: submitId(at, sequence, worker.role.name),
    created_at: instant(Math.min(at, Date.now())),
    priority: priorityOf(handoff),
    sent_by: poolName(worker),
    // Without it this would pass for upstream's, which finishes all that its role has in hand.
    ...(courseOf(handoff, pipeline) === "finished" ? { course: "finished" } : {}),
    follows:
      followedIdsOf(handoff)
        .filter((id) => currentIds.includes(id))
        .join(",") || undefined,
  };
  const text = composeHandoff(values, handoff.body);
  return { name: nameFromHeaders(parseHandoff(text)), text };
}

/** A worker may move the tasks that it holds, one that it has just dropped, and one that nobody knows of yet. */
function taskFault(
  project: Project,
  link: Link,
  worker: Worker,
  current: Mail[],
  handoff: Handoff,
): string | undefined {
  if (taskKeyOf(handoff) === undefined && !header(handoff, "carries")) return undefined;
  const tasks = readTasks(project.root);
  const toHandOn = current.filter((item) => !isOnlyToMerge(item.handoff, project.pipeline));
  const own = new Set(toHandOn.flatMap((item) => tasks.of(item.handoff)).map(({ id }) => id));
  const had = link.former.flatMap((claim) => (claim.worker === worker.name && !claim.isTakenBack ? claim.keys : []));
  const other = tasks.of(handoff).find((task) => {
    const isKnown = tasks.isRecorded(task) || tasks.cardOf(task) !== undefined;
    return isKnown && !own.has(task.id) && !(task.dropped?.role === worker.role.name && had.includes(task.id));
  });
  return other && `${worker.name} does not hold the task ${quoted(other.name)}`;
}

function settingAside({ name, role }: Sender, handoff: Handoff): Step[] {
  const commit = commitOf(handoff);
  const kept = commit ? ` Its commit, ${commit}, is kept under ${KEPT_REFS}/.` : "";
  const reason = `${name} sent it for work that had been taken back.${kept}`;
  const { path, explaining } = withReason(role.mailbox.folder("set_aside"), nameFromHeaders(handoff), reason);
  return [explaining, { do: "write", path, text: renderHandoff(handoff) }];
}

/** Work that the machine has completed without knowing that it was rejected or cancelled stays, and is sent again. */
export function takeCompletion(project: Project, link: Link, worker: Worker, item: ItemOf<"done">): Step[] {
  const claim = claimOf(link, worker.name);
  const work = workOfClaim(worker, claim);
  if (!claim || !work || claim.number !== item.claim) return [];
  const items = itemsOf(work);
  const part = item.files && items.filter(({ name }) => item.files?.includes(name));
  if (part && part.length < items.length) return planPartialCompletion(part).steps;
  const stint = item.stint && { ...item.stint, by: worker.name };
  if (claim.edition !== item.edition || needsNewEdition(project, claim, work))
    return [...lateCommitSteps(project, work, stint), showingAgain(work)];
  endClaim(link, claim);
  if (item.isLost) {
    handBack(project, worker, false);
    return [];
  }
  const ending = planEnding(project, worker, work, { stint, merged: new Map() });
  return [...planCompletion(work).steps, ...(ending.needs ? [] : ending.steps)];
}
