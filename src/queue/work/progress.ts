import type { Project } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { isPool, poolName, sharingName } from "../../project/roles.ts";
import { allTaskKeysOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { forwards } from "../../protocol/lineage.ts";
import { copyName, idInName } from "../../protocol/names.ts";
import { recipientRolesOf } from "../../protocol/routing.ts";
import { isStatedReturn } from "../../protocol/tasks/course.ts";
import { parseInstant, secondStamp } from "../../protocol/time.ts";
import type { WorkFacts } from "../../protocol/wake.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { fileIn, mailUnder } from "../../store/mail/mail.ts";
import { isUnseen, markPath } from "../../store/mail/marks.ts";
import { gitHandoffsFrom, undeliveredFiles } from "../../store/mail/outboxes.ts";
import type { Work } from "../../store/mail/work.ts";
import { itemsOf } from "../../store/mail/work.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, readText, statOf } from "../../system/fs/read.ts";
import { blockingHolds } from "../approval/guard.ts";

/** The git handoffs that came of this work, and are on their way or have arrived. One that failed or was withdrawn is not. */
export function onwardMail(project: Project, { role }: Worker, work: Work, items: Mail[]): Mail[] {
  const files = [...undeliveredFiles(project, role), ...sentSince(project, role, work, items)];
  return gitHandoffsFrom(project, role, files).filter(
    (mail) => items.some((item) => forwards(mail.handoff, item.handoff)) && !wasWithdrawn(project, mail),
  );
}

/** Whether nothing is left but to complete it. A return takes only one of a batch's tasks. */
export function hasForwarded(project: Project, worker: Worker, work: Work): boolean {
  const items = itemsOf(work);
  const isOneTask = items.flatMap(({ handoff }) => allTaskKeysOf(handoff)).length <= 1;
  return onwardMail(project, worker, work, items).some(({ handoff }) => isOneTask || !isStatedReturn(handoff));
}

/** Our `submit` leaves the name in a mark. For upstream's, `sent/` is listed, but only if the counter has moved. */
function sentSince(project: Project, role: Role, work: Work, items: Mail[]): MailFile[] {
  const [named, sent] = [readText(markPath(work, "onward")), role.mailbox.place("sent")];
  if (named !== undefined) return named ? [fileIn(sent, named)] : [];
  const claimedAt = parseInstant(items[0] && header(items[0].handoff, "dequeued_at")) ?? 0;
  const countedAt = statOf(work.mailbox.sequence)?.mtimeMs ?? claimedAt;
  if (project.profile.send.completes || isPool(role) || countedAt < claimedAt) return [];
  const since = secondStamp(claimedAt);
  return mailUnder(sent, (name) => (idInName(name) ?? since) >= since);
}

function wasWithdrawn({ roles }: Project, { name, handoff }: Mail): boolean {
  const recipients = recipientRolesOf(handoff, roles);
  const suffixesOf = (role: Role): (string | undefined)[] => [
    sharingName(role),
    ...role.workers.flatMap((worker) => poolName(worker) ?? []),
  ];
  return recipients.every((role) =>
    suffixesOf(role).some((suffix) => exists(role.mailbox.file("inbox/withdrawn", copyName(name, suffix)))),
  );
}

/** `forwarded` is the one costly fact, so the caller says how to learn it. */
export function workFacts(
  project: Project,
  worker: Worker,
  work: Work | undefined,
  hasMail: boolean,
  forwarded: (work: Work) => boolean,
): WorkFacts {
  return {
    hasMail,
    hasWork: work !== undefined,
    unseen: work !== undefined && isUnseen(work),
    forwarded: work !== undefined && forwarded(work),
    blocked: work === undefined && (bestEffort(() => blockingHolds(project, worker)) ?? []).length > 0,
  };
}
