import { isBatchName, isHandoffName } from "../protocol/names.ts";
import { folderOf, nameOf } from "../system/fs/paths.ts";
import { statePath } from "./layout.ts";

export type MailState =
  "queued" | "held" | "failed" | "rejected" | "withdrawn" | "sent" | "new" | "in_process" | "completed";

interface FolderRule {
  state: MailState;
  /** It has recipients' copies, rather than senders' originals. */
  isInbox: boolean;
  /** Its mail has yet to be finished with. */
  isLive: boolean;
  /** Upstream's launcher makes it. The others are made when first needed. */
  isStandard: boolean;
  /** Which of its subfolders have mail too. An outbox's `tmp` is where writers stage their files. */
  subfolders?: "batches" | "all but tmp" | "all";
}

/**
 * Every folder of a mailbox in which a file has a state. Originals come before copies, and each in the order in which
 * mail moves, so that whoever reads them in this order meets a moving file at least once.
 */
// biome-ignore format: one row per folder
const MAIL_FOLDERS = {
  "pending_approval": { state: "held", isInbox: false, isLive: true, isStandard: false },
  "outbox": { state: "queued", isInbox: false, isLive: true, isStandard: true, subfolders: "all but tmp" },
  "failed": { state: "failed", isInbox: false, isLive: false, isStandard: true },
  "withdrawn": { state: "withdrawn", isInbox: false, isLive: false, isStandard: false },
  "sent": { state: "sent", isInbox: false, isLive: false, isStandard: true },
  "inbox/new": { state: "new", isInbox: true, isLive: true, isStandard: true },
  "inbox/in_process": { state: "in_process", isInbox: true, isLive: true, isStandard: true, subfolders: "batches" },
  "inbox/completed": { state: "completed", isInbox: true, isLive: false, isStandard: true, subfolders: "batches" },
  "inbox/withdrawn": { state: "withdrawn", isInbox: true, isLive: false, isStandard: false },
} as const satisfies Record<string, FolderRule>;

export type MailFolder = keyof typeof MAIL_FOLDERS;
type MailboxFolder = MailFolder | "outbox/tmp" | "first_offer" | "set_aside" | "drafts" | "inbox" | "inbox/marks";

/** The names of the mail folders that are `wanted`, in the table's order. */
export function mailFolders(wanted: (rule: FolderRule) => boolean = () => true): MailFolder[] {
  return (Object.keys(MAIL_FOLDERS) as MailFolder[]).filter((name) => wanted(MAIL_FOLDERS[name]));
}

export function isLive({ state }: { state: MailState }): boolean {
  return mailFolders((rule) => rule.isLive && rule.state === state).length > 0;
}

/** One folder on disk that has mail, and what lying there means. */
export interface Place extends FolderRule {
  folder: string;
  mailbox: Mailbox;
  isBatch: boolean;
}

/** The place that a subfolder of `place` is, if mail in it counts. */
export function innerPlace(place: Place, name: string): Place | undefined {
  const isBatch = place.subfolders === "batches" && isBatchName(name);
  const isOther = place.subfolders === "all" || (place.subfolders === "all but tmp" && name !== "tmp");
  if (!isBatch && (!isOther || isHandoffName(name))) return undefined;
  return { ...place, folder: `${place.folder}/${name}`, subfolders: undefined, isBatch };
}

/** The folders under one worktree's `.swarmforge/handoffs`. Workers that share a worktree share it. */
export class Mailbox {
  readonly top: string;
  /** Where its role's queue, history and counter are. A pool's other mailboxes have only their worker's current work. */
  ofRole: Mailbox = this;

  constructor(readonly worktree: string) {
    this.top = `${worktree}/.swarmforge/handoffs`;
  }

  place(name: MailFolder): Place {
    return { ...MAIL_FOLDERS[name], folder: this.folder(name), mailbox: this, isBatch: false };
  }

  folder(name: MailboxFolder): string {
    return `${this.top}/${name}`;
  }

  file(folder: MailboxFolder, name: string): string {
    return `${this.top}/${folder}/${name}`;
  }

  /** What upstream's launcher makes in every worktree. */
  get standardFolders(): string[] {
    const names = mailFolders(
      ({ isStandard, state }) => isStandard && (this.ofRole === this || state === "in_process" || state === "queued"),
    );
    return names.flatMap((name) => [this.folder(name), ...(name === "outbox" ? [this.folder("outbox/tmp")] : [])]);
  }

  get sequence(): string {
    return `${this.top}/sequence`;
  }

  /** The time in the last name that was made here. */
  get lastStamp(): string {
    return `${this.top}/sequence.time`;
  }

  /** The commit at which its worker's last work ended. */
  get lastCommit(): string {
    return `${this.top}/last_commit`;
  }

  /** On a machine that has joined: where the work began that was last taken back from its worker. */
  get takenBack(): string {
    return `${this.top}/taken_back`;
  }

  get sequenceLock(): string {
    return `${this.top}/sequence.lock`;
  }
}

/** Where the history of a role that was removed is kept. */
export function removedMailbox(root: string, role: string): Mailbox {
  return new Mailbox(`${statePath(root, "removed")}/${role}`);
}

/** What lying in that folder means, whether or not it is still there. */
export function placeAt(folder: string): Place | undefined {
  const mailbox = new Mailbox(folder.slice(0, folder.lastIndexOf("/.swarmforge/")));
  const places = [...mailFolders().map((name) => mailbox.place(name)), rejectedPlace(mailbox)];
  const outer = places.find((place) => place.folder === folderOf(folder));
  return places.find((place) => place.folder === folder) ?? (outer && innerPlace(outer, nameOf(folder)));
}

/** Rejected originals lie outside the mailboxes, in a folder for each task, where upstream's dashboard keeps them. */
export function rejectedPlace(rootMailbox: Mailbox): Place {
  const folder = statePath(rootMailbox.worktree, "rejected");
  return { ...rootMailbox.place("withdrawn"), state: "rejected", folder, subfolders: "all" };
}
