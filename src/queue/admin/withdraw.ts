import type { Project } from "../../project/project.ts";
import { holderOf } from "../../project/roles.ts";
import { DONE_LANE } from "../../protocol/cards.ts";
import { header } from "../../protocol/handoff.ts";
import { recipientRolesOf, senderOf } from "../../protocol/routing.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { afterWithdrawal, isLegOf } from "../../protocol/tasks/task.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { isForTheRoot } from "../../store/mail/inbox.ts";
import { filesMatching, taskOf } from "../../store/mail/lookup.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import type { OwnedFile } from "../../store/mail/unfinished.ts";
import { unfinishedFiles } from "../../store/mail/unfinished.ts";
import { withdrawalOf } from "../../store/mail/withdrawal.ts";
import { readTasks } from "../../store/tasks.ts";
import { Failure } from "../../system/failure.ts";
import { quoted, shellWord } from "../../text/wording.ts";
import { laneAfter } from "../board/moves.ts";
import { hasTask } from "../tasks/assignment.ts";
import { laneSteps, putting } from "../tasks/steps.ts";

export interface Withdrawal {
  /** Where the files are kept. */
  withdrawn: string[];
  /** Workers that are working on their copy, and keep it. */
  claimedBy: string[];
  task?: string;
}

/** Takes back every unclaimed file of one handoff: queued, held, failed or delivered. */
export function withdrawMail(project: Project, query: string): Withdrawal {
  const all = unfinishedFiles(project);
  const matching = filesMatching(query, all);
  const claimedBy = matching.flatMap(
    ({ place, owner }) => (place.state === "in_process" && holderOf(owner, place)?.name) || [],
  );
  const free = matching.filter(({ place }) => place.state !== "in_process");
  if (free.length === 0 && project.placement.joined)
    throw new Failure(
      "refused",
      "unknown-handoff",
      `No failed or unsent handoff here matches ${quoted(query)}. All others are withdrawn at home.`,
    );
  if (free.length === 0) throw tooLate(query, claimedBy);

  const { steps, paths } = withdrawalOf(free);
  const task = taskOf(free);
  const staying = all.filter((file) => !free.includes(file));
  takeAllOrNone(project.root, [...steps, ...tasksBack(project, readSoundMail(free), staying)]);
  return { withdrawn: paths, claimedBy, task };
}

function tooLate(query: string, claimedBy: string[]): Failure {
  const [role] = claimedBy;
  if (!role)
    return new Failure(
      "refused",
      "unknown-handoff",
      `No unclaimed handoff matches ${quoted(query)}. To find it, run: swarmforge trace ${shellWord(query)}`,
    );
  return new Failure(
    "refused",
    "already-claimed",
    `${claimedBy.join(" and ")} already claimed it. To take it back anyway, first run: swarmforge release --role ${role}`,
  );
}

/** Tasks that this mail took somewhere are the sender's again, unless mail that stays there is about them too. */
function tasksBack(project: Project, withdrawn: Mail[], staying: OwnedFile[]): Step[] {
  const { roles, pipeline } = project;
  const tasks = readTasks(project.root);
  return withdrawn.filter(hasTask).flatMap(({ name, handoff, place }) => {
    const [sender, lane] = [senderOf(handoff, roles), laneAfter(project, handoff)];
    const recipients = recipientRolesOf(handoff, roles);
    const holder = (lane === DONE_LANE && recipients.find((role) => pipeline.masters.includes(role))) || recipients[0];
    if (!holder || (place.isInbox && holder.name !== header(handoff, "recipient"))) return [];
    if (lane === DONE_LANE && !isForTheRoot(holder, name)) return [];
    const unsent = tasks.of(handoff).flatMap((task) => {
      const leg = task.legs.findLast((own) => isLegOf(own, name, holder.name));
      return leg ? afterWithdrawal(task, leg) : [];
    });
    if (!place.isInbox || !sender || lane === undefined || !tasks.cards) return putting(unsent);
    const others = readSoundMail(staying.filter(({ owner }) => owner === holder));
    const kept = new Set(
      others
        .filter((other) => laneAfter(project, other.handoff) === lane)
        .flatMap((other) => tasks.of(other.handoff).map(({ id }) => id)),
    );
    // Without a record, a task that is done has been merged, whatever becomes of its mail.
    const isThere = (task: Task): boolean =>
      tasks.cardOf(task)?.lane === lane && (lane !== DONE_LANE || tasks.isRecorded(task));
    const moved = tasks.of(handoff).filter((task) => !kept.has(task.id) && isThere(task));
    return [...putting(unsent), ...laneSteps(tasks, moved, sender.name)];
  });
}
