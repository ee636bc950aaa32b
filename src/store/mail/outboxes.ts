import { type Mailbox, statePath } from "../../project/layout.ts";
import type { Project, Role } from "../../project/project.ts";
import { isGitHandoff } from "../../protocol/fields.ts";
import { idInName, isHandoffName, parseSubmitId } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { errorMessage } from "../../system/failure.ts";
import { exists, listEntries } from "../../system/fs/read.ts";
import { handoffsIn, type Mail, nameOf, readSoundMail } from "./mail.ts";

/** A file that waits to be delivered. */
export interface Offer {
  path: string;
  name: string;
  /** The mailbox whose outbox holds it. */
  mailbox: Mailbox;
}

export interface OutboxScan {
  offers: Offer[];
  /** Every folder that was looked at. */
  folders: string[];
  unreadable: { path: string; reason: string }[];
}

/** Each outbox and its direct subfolders other than `tmp/`. A folder that cannot be read does not hide the others. */
export function scanOutboxes(mailboxes: Mailbox[]): OutboxScan {
  const scan: OutboxScan = { offers: [], folders: [], unreadable: [] };
  const visit = (mailbox: Mailbox, folder: string, isTop: boolean): void => {
    scan.folders.push(folder);
    try {
      for (const entry of listEntries(folder)) {
        const { name } = entry;
        if (isHandoffName(name)) scan.offers.push({ path: `${folder}/${name}`, name, mailbox });
        else if (isTop && name !== "tmp" && entry.isDirectory()) visit(mailbox, `${folder}/${name}`, false);
      }
    } catch (error) {
      scan.unreadable.push({ path: folder, reason: errorMessage(error) });
    }
  };
  for (const mailbox of mailboxes) visit(mailbox, mailbox.folder("outbox"), true);
  return scan;
}

/** The files in the two outboxes that a sender uses, in one profile or the other. */
export function offersNear(project: Project, sender: Role): string[] {
  return scanOutboxes([...new Set([project.mailbox, sender.mailbox])]).offers.map((offer) => offer.path);
}

export function heldPaths(project: Project): string[] {
  const folder = statePath(project.root, "held");
  // Most projects never have this folder, and the daemon asks every second. An exception costs more than a look.
  return exists(folder) ? handoffsIn(folder) : [];
}

/** Whether a file of this name can be from `sender`, which spares reading the others. */
function mayBeFrom(sender: Role, path: string): boolean {
  const named = parseSubmitId(idInName(nameOf(path)))?.sender;
  return named === undefined || named === sender.name;
}

export function gitHandoffsFrom(project: Project, sender: Role, paths: string[]): Mail[] {
  const mail = readSoundMail(paths.filter((path) => mayBeFrom(sender, path)));
  return mail.filter(({ handoff }) => isGitHandoff(handoff) && senderOf(handoff, project.roles) === sender);
}
