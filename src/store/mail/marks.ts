// Small files in inbox/marks that say something about the work of the same name in in_process/.

import type { Mailbox } from "../../project/mailbox.ts";
import { isCommitHash } from "../../protocol/fields.ts";
import { stemOf } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { discard, inFolder } from "../../system/fs/durable.ts";
import { folderOf, nameOf } from "../../system/fs/paths.ts";
import { exists, listNames, readText } from "../../system/fs/read.ts";
import type { MailFile } from "./mail.ts";
import type { Work } from "./work.ts";
import { workOf } from "./work.ts";

/**
 * `unseen`: claimed or restored, but not yet printed. `onward`: has the name of the git handoff that last handed it on.
 * `reminded`: `submit` has refused once for its uncommitted files. `start`: has the worker's HEAD at the claim, and what it has merged since.
 */
type Mark = "unseen" | "onward" | "reminded" | "start";

/** In an `unseen` mark: the work has been printed, and only that a task of it is cancelled has not. */
export const CANCELLATION = "cancelled";
type Marked = Pick<Work, "mailbox" | "path">;

export function markPath({ mailbox, path }: Marked, mark: Mark): string {
  return mailbox.file("inbox/marks", `${stemOf(nameOf(path))}.${mark}`);
}

export function isUnseen(work: Marked): boolean {
  return exists(markPath(work, "unseen"));
}

/** Not durable until the marks folder is synced. */
export function markUnseen(work: Marked): void {
  const path = markPath(work, "unseen");
  if (!exists(path)) inFolder(folderOf(path), () => disk.create(path, ""));
}

/** Before a stump in process is made whole: the agent may have been shown the stump, and must see the rest. */
export function markWorkUnseen(stump: MailFile): void {
  if (stump.place.state !== "in_process") return;
  markUnseen(workOf([stump]));
  disk.sync(stump.place.mailbox.folder("inbox/marks"));
}

/** Only a hint, which spares a search of `sent/`. A note names nothing, and leaves an earlier name in place. */
export function markOnward(work: Marked, gitHandoffName: string | undefined): void {
  const path = markPath(work, "onward");
  if (gitHandoffName === undefined && exists(path)) return;
  bestEffort(() => inFolder(folderOf(path), () => disk.overwrite(path, gitHandoffName ?? "")));
}

function commitsIn(path: string): string[] {
  return (readText(path) ?? "").split(",").filter(isCommitHash);
}

/** Needs no sync: without it, the commits' times tell which of them are a task's. */
function noteCommits(path: string, commits: string[]): void {
  bestEffort(() => inFolder(folderOf(path), () => disk.overwrite(path, commits.join(","))));
}

export const startOf = (work: Marked): string[] => commitsIn(markPath(work, "start"));
export const markStart = (work: Marked, commits: string[]): void => noteCommits(markPath(work, "start"), commits);
export const lastEndOf = (mailbox: Mailbox): string[] => commitsIn(mailbox.lastCommit);
export const markEnd = (mailbox: Mailbox, commit: string): void => noteCommits(mailbox.lastCommit, [commit]);

export function wasReminded(work: Marked): boolean {
  return exists(markPath(work, "reminded"));
}

/** Needs no sync: if it is lost, the agent is only reminded again. */
export function markReminded(work: Marked): void {
  const path = markPath(work, "reminded");
  inFolder(folderOf(path), () => disk.overwrite(path, ""));
}

/** Needs no sync: a mark that returns after a power cut only has the work printed once more. */
export function markSeen(work: Marked): void {
  const path = markPath(work, "unseen");
  if (exists(path)) bestEffort(() => disk.unlink(path));
}

/** Removes the marks of work that has left `in_process/`, so that none can attach to later work of the same name. */
export function pruneMarks(mailbox: Mailbox): void {
  const marks = listNames(mailbox.folder("inbox/marks"));
  if (marks.length === 0) return;
  const inProcess = listNames(mailbox.folder("inbox/in_process")).map(stemOf);
  for (const name of marks) {
    if (!inProcess.includes(name.replace(/\.\w+$/, ""))) discard(mailbox.file("inbox/marks", name));
  }
}
