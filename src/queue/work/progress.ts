import { type Project, type Role, sharingName } from "../../project/project.ts";
import { forwards, recipientsOf } from "../../protocol/fields.ts";
import { findRole } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import { copyName, idInName } from "../../protocol/names.ts";
import { parseInstant, secondStamp } from "../../protocol/time.ts";
import type { RoleFacts } from "../../protocol/wake.ts";
import { itemsOf, type Work } from "../../store/mail/inbox.ts";
import { handoffsUnder, type Mail } from "../../store/mail/mail.ts";
import { isUnseen, markPath } from "../../store/mail/marks.ts";
import { gitHandoffsFrom, heldPaths, offersNear } from "../../store/mail/outboxes.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, readText, statOf } from "../../system/fs/read.ts";

/** The role's own handoffs that make its claims wait. */
export function blockingHolds(project: Project, role: Role): Mail[] {
  return project.profile.waitsForApproval ? gitHandoffsFrom(project, role, heldPaths(project)) : [];
}

/** Whether a git handoff that came of this work is on its way or has arrived. One that failed or was withdrawn is not. */
export function hasForwarded(project: Project, role: Role, work: Work): boolean {
  const items = itemsOf(work);
  const paths = [...offersNear(project, role), ...heldPaths(project), ...sentSince(project, role, work, items)];
  return gitHandoffsFrom(project, role, paths).some(
    (mail) => items.some((item) => forwards(mail.handoff, item.handoff)) && !wasWithdrawn(project, mail),
  );
}

/** Our `submit` leaves the name in a mark. For upstream's, `sent/` is listed, but only if the counter has moved. */
function sentSince(project: Project, role: Role, work: Work, items: Mail[]): string[] {
  const named = readText(markPath(role, work.path, "onward"));
  if (named !== undefined) return named ? [role.mailbox.file("sent", named)] : [];
  const claimedAt = parseInstant(items[0] && header(items[0].handoff, "dequeued_at")) ?? 0;
  const countedAt = statOf(role.mailbox.sequence)?.mtimeMs ?? claimedAt;
  if (project.profile.completesOnSend || countedAt < claimedAt) return [];
  const since = secondStamp(claimedAt);
  return handoffsUnder(role.mailbox.folder("sent"), (name) => (idInName(name) ?? since) >= since);
}

function wasWithdrawn({ roles }: Project, { name, handoff }: Mail): boolean {
  const recipients = recipientsOf(handoff).flatMap((typed) => findRole(roles, typed) ?? []);
  return recipients.every((role) => exists(role.mailbox.file("inbox/withdrawn", copyName(name, sharingName(role)))));
}

/** `forwarded` is the one costly fact, so the caller says how to learn it. */
export function roleFacts(
  project: Project,
  role: Role,
  work: Work | undefined,
  hasMail: boolean,
  forwarded: (work: Work) => boolean,
): RoleFacts {
  return {
    hasMail,
    hasWork: work !== undefined,
    unseen: work !== undefined && isUnseen(role, work.path),
    forwarded: work !== undefined && forwarded(work),
    blocked: work === undefined && (bestEffort(() => blockingHolds(project, role)) ?? []).length > 0,
  };
}
