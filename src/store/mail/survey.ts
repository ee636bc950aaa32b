// One pass over every handoff of a project, for doctor, trace and stats. Each keeps only what it needs of a file.

import { type Mailbox, type MailboxFolder, statePath } from "../../project/layout.ts";
import type { Project, Role } from "../../project/project.ts";
import { type Handoff, header, identityOf, parseHandoff, renderHandoff } from "../../protocol/handoff.ts";
import { isBatchName, isHandoffName } from "../../protocol/names.ts";
import { errorCode, errorMessage } from "../../system/failure.ts";
import { listEntries } from "../../system/fs/read.ts";
import { belongsTo } from "./inbox.ts";
import { type BrokenMail, type Mail, readMail } from "./mail.ts";

export type State =
  "queued" | "held" | "failed" | "rejected" | "withdrawn" | "sent" | "new" | "in_process" | "completed";

/** Whether mail in this state has yet to be finished with. */
export function isLive({ state }: { state: State }): boolean {
  return state === "queued" || state === "held" || state === "new" || state === "in_process";
}

/** One folder of mail. */
export interface Place {
  folder: string;
  mailbox: Mailbox;
  state: State;
  /** It holds recipients' copies, rather than senders' originals. */
  isInbox: boolean;
  isBatch: boolean;
}

export interface SurveyVisitor {
  /** `owner` is the role whose copy it is. */
  mail(file: Mail | BrokenMail, place: Place, owner: Role | undefined): void;
  /** An entry that is neither mail nor a folder of mail. */
  other?(name: string, place: Place): void;
  batch?(place: Place, handoffs: number): void;
  unreadable?(path: string, reason: string): void;
}

// Originals before copies, and each in the order in which mail moves: a file that moves meanwhile is met at least once.
const ORIGINALS: [MailboxFolder, State][] = [
  ["pending_approval", "held"],
  ["outbox", "queued"],
  ["failed", "failed"],
  ["withdrawn", "withdrawn"],
  ["sent", "sent"],
];
const COPIES: [MailboxFolder, State][] = [
  ["inbox/new", "new"],
  ["inbox/in_process", "in_process"],
  ["inbox/completed", "completed"],
  ["inbox/withdrawn", "withdrawn"],
];

export function surveyMail(project: Project, visitor: SurveyVisitor, scope: "all" | "copies" = "all"): void {
  const entriesOf = (folder: string): ReturnType<typeof listEntries> => {
    try {
      return listEntries(folder);
    } catch (error) {
      visitor.unreadable?.(folder, errorMessage(error));
      return [];
    }
  };

  const visitFolder = (place: Place, isTop: boolean): number => {
    const { folder, state } = place;
    const residents = place.isInbox ? project.roles.filter((role) => role.mailbox === place.mailbox) : [];
    let handoffs = 0;
    for (const entry of entriesOf(folder)) {
      const { name } = entry;
      if (isHandoffName(name)) {
        handoffs++;
        visitFile(`${folder}/${name}`, place, residents);
      } else if (isTop && entry.isDirectory() && isMailSubfolder(state, name)) {
        const inner = { ...place, folder: `${folder}/${name}`, isBatch: place.isInbox };
        const count = visitFolder(inner, false);
        if (inner.isBatch) visitor.batch?.(inner, count);
      } else if (!(state === "queued" && name === "tmp")) {
        visitor.other?.(name, place);
      }
    }
    return handoffs;
  };

  const visitFile = (path: string, place: Place, residents: Role[]): void => {
    let file: Mail | BrokenMail | undefined;
    try {
      file = readMail(path);
    } catch (error) {
      if (errorCode(error) === undefined) throw error;
      visitor.unreadable?.(path, errorMessage(error));
    }
    if (!file) {
      if (path.includes("\ufffd")) visitor.unreadable?.(path, "its name is not UTF-8");
      return;
    }
    if (file.defect === undefined && file.handoff.body.length > LARGE_BODY) file.handoff = detached(file.handoff);
    visitor.mail(file, place, residents.length > 1 ? ownerAmong(residents, file) : residents[0]);
  };

  const visitAll = (folders: [MailboxFolder, State][], isInbox: boolean): void => {
    for (const [name, state] of folders) {
      for (const mailbox of project.mailboxes)
        visitFolder({ folder: mailbox.folder(name), mailbox, state, isInbox, isBatch: false }, true);
    }
  };
  if (scope === "all") {
    visitAll(ORIGINALS, false);
    visitFolder(
      {
        folder: statePath(project.root, "rejected"),
        mailbox: project.mailbox,
        state: "rejected",
        isInbox: false,
        isBatch: false,
      },
      true,
    );
  }
  visitAll(COPIES, true);
}

function isMailSubfolder(state: State, subfolder: string): boolean {
  if (state === "in_process" || state === "completed") return isBatchName(subfolder);
  return state === "rejected" || (state === "queued" && subfolder !== "tmp");
}

function ownerAmong(residents: Role[], file: Mail | BrokenMail): Role | undefined {
  const recipient = file.handoff && header(file.handoff, "recipient");
  const plainly = residents.find(({ name }) => name === recipient && file.name.includes(`_for_${name}.`));
  return plainly ?? residents.find((role) => belongsTo(role, file.path));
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
