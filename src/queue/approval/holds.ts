import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { cardNameProblem } from "../../protocol/cards.ts";
import { isApproved, taskKeyOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { isSubmitId, nameFromHeaders, nameSlug, stemOf } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { freeOriginalPath } from "../../store/mail/free-paths.ts";
import { filesMatching } from "../../store/mail/lookup.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { readMail, readSoundMail } from "../../store/mail/mail.ts";
import { heldFiles } from "../../store/mail/outboxes.ts";
import { vouchFor } from "../../store/mail/vouchers.ts";
import { Failure } from "../../system/failure.ts";
import type { LockWait } from "../../system/fs/lock.ts";
import type { Stillness } from "../../system/fs/stillness.ts";
import { quoted } from "../../text/wording.ts";

export function heldMail(project: Project): Mail[] {
  return readSoundMail(heldFiles(project));
}

/** The held reverse copies of a handoff, which are decided with it. */
export function companionsOf(project: Project, held: Mail, all?: Mail[]): Mail[] {
  const { pipeline, roles } = project;
  const sender = senderOf(held.handoff, roles);
  if (!sender || pipeline.reverseRecipients(sender).length === 0 || courseOf(held.handoff, pipeline) === "reverse")
    return [];
  const isAlike = ({ handoff }: Mail): boolean =>
    (["from", "commit", "task", "created_at"] as const).every(
      (name) => header(handoff, name) === header(held.handoff, name),
    );
  return (all ?? heldMail(project)).filter(
    (other) => isAlike(other) && courseOf(other.handoff, pipeline) === "reverse",
  );
}

/** Those of the held handoffs that each need a decision. */
export function withoutCompanions(project: Project, held: Mail[]): Mail[] {
  const companions = new Set(held.flatMap((mail) => companionsOf(project, mail, held)));
  return held.filter((mail) => !companions.has(mail));
}

export function findHeld(project: Project, query: string): Mail {
  const hasCopies = project.roles.some((role) => project.pipeline.reverseRecipients(role).length > 0);
  const [file] = filesMatching(query, hasCopies ? withoutCompanions(project, heldMail(project)) : heldFiles(project));
  const mail = file && readMail(file);
  if (!mail)
    throw new Failure(
      "refused",
      "unknown-approval",
      `Unknown approval: ${quoted(query).slice(1, -1)}. To list them, run: swarmforge approvals`,
    );
  if (mail.defect !== undefined)
    throw new Failure("refused", "broken-handoff", `${mail.path} ${mail.defect}. Run: swarmforge doctor --fix`);
  return mail;
}

/** Where the dashboard keeps a task's rejected files and comments. A key that is no safe name is made into one. */
export function rejectedFolder(project: Project, key: string): string {
  return `${statePath(project.root, "rejected")}/${cardNameProblem(key) && !/^[\w-]{1,200}$/.test(key) ? nameSlug(key).slice(0, 200) : key}`;
}

/** The dashboard's comments on a held file. */
export function reviewsPath(held: Mail): string {
  return `${stemOf(held.path)}.reviews.json`;
}

/** Moves a held file that says `approved: true` to the root's outbox. */
function sendApproved(project: Project, held: Mail): string {
  const key = taskKeyOf(held.handoff);
  const comments = [reviewsPath(held), ...(key ? [`${rejectedFolder(project, key)}/reviews.json`] : [])];
  const to = freeOriginalPath(project.mailbox.folder("outbox"), held.name);
  takeSteps(
    project.root,
    comments.map((path): Step => ({ do: "remove", path })),
  );
  // Under any other name it could be a second offer of mail that has been delivered meanwhile.
  if (isSubmitId(header(held.handoff, "id")) && held.name === nameFromHeaders(held.handoff)) vouchFor(held.path, to);
  takeSteps(project.root, [{ do: "move", path: held.path, to }]);
  return to;
}

/** They are approved once they are stamped: if this dies before the moves, the daemon makes them. Gives their new paths. */
export function approveHeld(project: Project, held: Mail[], alongside: Step[]): string[] {
  const all = [...held, ...held.flatMap((mail) => companionsOf(project, mail))];
  const set: OwnedBy<"approve"> = { approved: "true" };
  takeAllOrNone(project.root, [...all.map(({ path }): Step => ({ do: "stamp", paths: [path], set })), ...alongside]);
  return all.map((mail) => sendApproved(project, mail)).slice(0, held.length);
}

/** Sends on those of the held `files` that were approved by editing them, once they are still. Gives the others. */
export async function sendEditedApprovals(
  project: Project,
  files: MailFile[],
  stillness: Stillness,
  wait: LockWait,
): Promise<{ sent: string[]; unsettled: MailFile[]; waitMs?: number }> {
  const approved = readSoundMail(files).filter(({ handoff }) => isApproved(handoff));
  const waits = approved.map(({ path }) => stillness.remaining(path));
  const still = approved.filter((_, index) => waits[index] === 0);
  const sendAll = (): string[] =>
    readSoundMail(still)
      .filter(({ handoff }) => isApproved(handoff))
      .map((held) => sendApproved(project, held));
  const sent = still.length > 0 ? await withQueue(project.root, sendAll, wait) : [];
  const unsettled = approved.filter((mail) => !still.includes(mail));
  return { sent, unsettled, waitMs: waits.find((ms) => ms > 0) };
}
