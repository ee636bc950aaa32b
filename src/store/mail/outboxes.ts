import type { Mailbox, Place } from "../../project/mailbox.ts";
import { innerPlace } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { workerThatSent } from "../../project/roles.ts";
import { isGitHandoff } from "../../protocol/fields.ts";
import { idInName, isHandoffName, parseSubmitId } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { errorMessage } from "../../system/failure.ts";
import { listEntries, statOf } from "../../system/fs/read.ts";
import type { Mail, MailFile } from "./mail.ts";
import { fileIn, mailIn, readSoundMail } from "./mail.ts";

export interface OutboxScan {
  /** The files that wait to be delivered. */
  offers: MailFile[];
  /** Every folder that was looked at. */
  folders: string[];
  unreadable: { path: string; reason: string }[];
}

/** Each outbox and its subfolders. A folder that cannot be read does not hide the others. */
export function scanOutboxes(mailboxes: Mailbox[]): OutboxScan {
  const scan: OutboxScan = { offers: [], folders: [], unreadable: [] };
  const visit = (place: Place): void => {
    scan.folders.push(place.folder);
    try {
      for (const entry of listEntries(place.folder)) {
        const inner = entry.isDirectory() && innerPlace(place, entry.name);
        if (inner) visit(inner);
        else if (isHandoffName(entry.name)) scan.offers.push(fileIn(place, entry.name));
      }
    } catch (error) {
      scan.unreadable.push({ path: place.folder, reason: errorMessage(error) });
    }
  };
  for (const mailbox of mailboxes) visit(mailbox.place("outbox"));
  return scan;
}

/** The files in the outboxes that a sender uses, in one profile or the other. */
export function offersNear(project: Project, sender: Role): MailFile[] {
  return scanOutboxes([...new Set([project.mailbox, sender.mailbox])]).offers;
}

export function heldFiles(project: Project): MailFile[] {
  const place = project.mailbox.place("pending_approval");
  // Most projects never have this folder, and the daemon asks every second. An exception costs more than a look.
  return statOf(place.folder) ? mailIn(place) : [];
}

/** Whether a file of this name can be from `sender`, which spares reading the others. */
function mayBeFrom(sender: Role, { name }: MailFile): boolean {
  const named = parseSubmitId(idInName(name))?.sender;
  return named === undefined || named === sender.name;
}

export function gitHandoffsBy(project: Project, worker: Worker, files: MailFile[]): Mail[] {
  return gitHandoffsFrom(project, worker.role, files).filter(
    ({ handoff }) => workerThatSent(worker.role, handoff) === worker,
  );
}

export function gitHandoffsFrom(project: Project, sender: Role, files: MailFile[]): Mail[] {
  const mail = readSoundMail(files.filter((file) => mayBeFrom(sender, file)));
  return mail.filter(({ handoff }) => isGitHandoff(handoff) && senderOf(handoff, project.roles) === sender);
}

/** Where mail of `sender` may be that has not been delivered yet. */
export function undeliveredFiles(project: Project, sender: Role): MailFile[] {
  return [...offersNear(project, sender), ...heldFiles(project)];
}
