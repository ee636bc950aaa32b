import { forwards } from "../protocol/fields.ts";
import { header } from "../protocol/handoff.ts";
import { parseName } from "../protocol/names.ts";
import { parseInstant, secondStamp } from "../protocol/time.ts";
import type { RoleFacts } from "../protocol/wake-policy.ts";
import { bestEffort } from "../system/failure.ts";
import { statOf } from "../system/read.ts";
import { itemsOf, type Work } from "./inbox.ts";
import { handoffsUnder, type Mail } from "./mail.ts";
import { hasMark } from "./marks.ts";
import { gitHandoffsFrom, heldPaths, offersNear } from "./outboxes.ts";
import type { Project, Role } from "./project.ts";

/** The role's own handoffs that make its claims wait. */
export function blockingHolds(project: Project, role: Role): Mail[] {
  return project.profile.waitsForApproval ? gitHandoffsFrom(project, role, heldPaths(project)) : [];
}

/** Our `submit` leaves a mark. For upstream's, `sent/` is listed, but only if it has changed since the claim. */
export function hasForwarded(project: Project, role: Role, work: Work): boolean {
  if (hasMark(role, work.path, "onward")) return true;
  const items = itemsOf(work);
  const claimedAt = parseInstant(items[0] && header(items[0].handoff, "dequeued_at")) ?? 0;
  const since = secondStamp(claimedAt);
  const sent = role.mailbox.folder("sent");
  const recent =
    (statOf(sent)?.mtimeMs ?? 0) + 1000 < claimedAt ? [] : handoffsUnder(sent, (name) => stampIn(name) >= since);
  const candidates = gitHandoffsFrom(project, role, [...offersNear(project, role), ...heldPaths(project), ...recent]);
  return candidates.some((mail) => items.some((item) => forwards(mail.handoff, item.handoff)));
}

/** A name without a stamp sorts as recent, so that its file is read. */
function stampIn(name: string): string {
  return name[11] === "T" && name[18] === "Z" ? name.slice(3, 19) : (parseName(name)?.stamp ?? "~");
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
    holdsWork: work !== undefined,
    unseen: work !== undefined && hasMark(role, work.path, "unseen"),
    forwarded: work !== undefined && forwarded(work),
    blocked: work === undefined && (bestEffort(() => blockingHolds(project, role)) ?? []).length > 0,
  };
}
