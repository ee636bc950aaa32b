// One pass over every handoff of a project, for doctor, trace and stats. Each keeps only what it needs of a file.

import { statePath } from "../../project/layout.ts";
import type { Place } from "../../project/mailbox.ts";
import { innerPlace, mailFolders, rejectedPlace, removedMailbox } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { type Handoff, header, identityOf, parseHandoff, renderHandoff } from "../../protocol/handoff.ts";
import { isCopyFor, isHandoffName } from "../../protocol/names.ts";
import { bestEffort, errorCode, errorMessage } from "../../system/failure.ts";
import { listEntries, listNames, lstatIfAny } from "../../system/fs/read.ts";
import { belongsTo } from "./inbox.ts";
import type { MailFile } from "./mail.ts";
import { type BrokenMail, fileIn, type Mail, readMail } from "./mail.ts";

export interface SurveyVisitor {
  /** `owner` is the role whose copy it is. */
  mail(file: Mail | BrokenMail, owner: Role | undefined): void;
  /** An entry that is neither mail nor a folder of mail. */
  other?(name: string, place: Place): void;
  unreadable?(path: string, reason: string): void;
}

export interface SurveyScope {
  onlyCopies?: boolean;
  /** Also the history of roles that were removed. */
  withRemoved?: boolean;
  /** Files that have not changed since this time are not read. */
  since?: number;
}

/** A file's times come from a coarser clock than its stamps. */
const CLOCK_GRAIN_MS = 2000;

export function surveyMail(
  project: Project,
  visitor: SurveyVisitor,
  { onlyCopies = false, withRemoved, since }: SurveyScope = {},
): void {
  const isOlder = (path: string): boolean =>
    since !== undefined && (bestEffort(() => lstatIfAny(path))?.ctimeMs ?? since) < since - CLOCK_GRAIN_MS;
  const entriesOf = (folder: string): ReturnType<typeof listEntries> => {
    try {
      return listEntries(folder);
    } catch (error) {
      visitor.unreadable?.(folder, errorMessage(error));
      return [];
    }
  };

  const visitFolder = (place: Place): void => {
    if ((place.state === "sent" || place.state === "completed") && isOlder(place.folder)) return;
    const residents = place.isInbox ? project.roles.filter((role) => role.mailbox === place.mailbox.ofRole) : [];
    for (const entry of entriesOf(place.folder)) {
      const { name } = entry;
      const inner = entry.isDirectory() && innerPlace(place, name);
      if (inner) visitFolder(inner);
      else if (isHandoffName(name)) visitFile(fileIn(place, name), residents);
      else if (!(place.state === "queued" && name === "tmp")) visitor.other?.(name, place);
    }
  };

  const visitFile = (listed: MailFile, residents: Role[]): void => {
    const { path } = listed;
    if (!listed.place.isLive && isOlder(path)) return;
    let file: Mail | BrokenMail | undefined;
    try {
      file = readMail(listed);
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      visitor.unreadable?.(path, errorMessage(error));
    }
    if (!file) {
      if (path.includes("\ufffd")) visitor.unreadable?.(path, "its name is not UTF-8");
      return;
    }
    if (file.defect === undefined && file.handoff.body.length > LARGE_BODY) file.handoff = detached(file.handoff);
    visitor.mail(file, residents.length > 1 ? ownerAmong(residents, file) : residents[0]);
  };

  const removed = withRemoved ? listNames(statePath(project.root, "removed")) : [];
  const mailboxes = [...project.mailboxes, ...removed.map((role) => removedMailbox(project.root, role))];
  const placesWhere = (areCopies: boolean): Place[] =>
    mailFolders(({ isInbox }) => isInbox === areCopies).flatMap((name) =>
      mailboxes.map((mailbox) => mailbox.place(name)),
    );
  const originals = onlyCopies ? [] : [...placesWhere(false), rejectedPlace(project.mailbox)];
  for (const place of [...originals, ...placesWhere(true)]) visitFolder(place);
}

function ownerAmong(residents: Role[], file: Mail | BrokenMail): Role | undefined {
  const recipient = file.handoff && header(file.handoff, "recipient");
  const plainly = residents.find(({ name }) => name === recipient && isCopyFor(file.name, name));
  return plainly ?? residents.find((role) => belongsTo(role, file));
}

const LARGE_BODY = 4096;

/** A header value is a slice of the file's text, and keeping one would keep megabytes of body alive. */
function detached(handoff: Handoff): Handoff {
  const head = Buffer.from(renderHandoff({ ...handoff, body: "" })).toString();
  return { ...parseHandoff(head), body: handoff.body };
}

/** A 52-bit digest of a handoff's identity: two FNV-1a lanes. It detects edits, and is no defence against forgery. */
export function fingerprintOf(handoff: Handoff): number {
  const identity = identityOf(handoff);
  let [low, high] = [0x811c9dc5, 0x01000193];
  for (let index = 0; index < identity.length; index++) {
    const unit = identity.charCodeAt(index);
    low = Math.imul(low ^ unit, 0x01000193);
    high = Math.imul(high ^ unit, 0x5bd1e995);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0);
}
