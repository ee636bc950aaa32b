import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { header, inboxCopy } from "../../protocol/handoff.ts";
import { deliveryName } from "../../protocol/names.ts";
import { recipientRolesOf, senderOf } from "../../protocol/routing.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { finishOf } from "../../protocol/tasks/task.ts";
import { instantAfter, parseInstant } from "../../protocol/time.ts";
import { addresseesOf } from "../../queue/deliver/addressees.ts";
import { CopyIndex } from "../../store/mail/copies.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { modeOf } from "../../store/mail/mail.ts";
import { surveyMail } from "../../store/mail/survey.ts";
import { forgetLoss } from "../../store/shield.ts";
import { readTasks } from "../../store/tasks.ts";
import { makeFolder, writeDurably } from "../../system/fs/durable.ts";
import { isFolder } from "../../system/fs/read.ts";

/**
 * Gives a role whose mailbox was lost the last mail of each task that is with it. Of other mail nothing shows whether it
 * was finished, and doing work twice is as wrong as not doing it.
 */
function redeliverLost(project: Project, worker: Worker): void {
  const { role } = worker;
  if (!isFolder(worker.worktree)) throw new Error("its worktree is gone; first run: swarmforge init");
  const tasks = readTasks(project.root);
  const isWithRole = (task: Task): boolean => {
    if (task.cancelled || task.dropped) return false;
    if (finishOf(task)) return project.pipeline.masters.includes(role);
    return (tasks.cardOf(task)?.lane ?? task.legs.at(-1)?.to) === role.name;
  };
  const [latest, underWay] = [new Map<string, Mail>(), new Set<string>()];
  const sentAt = ({ handoff }: Mail): number => parseInstant(header(handoff, "created_at")) ?? 0;
  surveyMail(project, {
    mail(file) {
      if (file.defect !== undefined || courseOf(file.handoff, project.pipeline) === "reverse") return;
      const { handoff, place } = file;
      const isForRole = recipientRolesOf(handoff, project.roles).includes(role);
      for (const { id } of tasks.of(handoff).filter(isWithRole)) {
        // The role has it still, or has handed it on and the card is yet to follow.
        if (place.isLive && (isForRole || senderOf(handoff, project.roles) === role)) underWay.add(id);
        const known = latest.get(id);
        if (place.state === "sent" && isForRole && (!known || sentAt(file) > sentAt(known))) latest.set(id, file);
      }
    },
  });
  const originals = new Set([...latest].flatMap(([id, mail]) => (underWay.has(id) ? [] : mail)));
  const index = new CopyIndex(role);
  const owed = [...originals].flatMap((mail) =>
    addresseesOf(project, role, mail.handoff, tasks).map((to) => ({ mail, to })),
  );
  for (const { mail, to } of owed) {
    const state = index.stateOf(mail, deliveryName(mail.name, mail.handoff), mail.place, to);
    if (state.kind !== "lacks") continue;
    const enqueued_at = instantAfter(header(mail.handoff, "created_at"), Date.now());
    writeDurably(
      role.mailbox.file("inbox/new", state.freeName),
      inboxCopy(mail.handoff, { recipient: role.name, enqueued_at }),
      modeOf(mail),
    );
  }
}

export function restoreMailbox(project: Project, worker: Worker): void {
  for (const other of project.workers) if (other.mailbox === worker.mailbox) redeliverLost(project, other);
  for (const folder of worker.mailbox.standardFolders) makeFolder(folder);
  forgetLoss(project, worker);
}
