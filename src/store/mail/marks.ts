// Small files in inbox/marks that say something about the work of the same name in in_process/.

import type { Role } from "../../project/project.ts";
import { isBatchName, stemOf } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { inFolder } from "../../system/fs/durable.ts";
import { exists, listNames } from "../../system/fs/read.ts";
import { folderOf, nameOf } from "./mail.ts";

/** `unseen`: claimed or restored, but not yet printed. `onward`: holds the name of the git handoff that last handed it on. */
export type Mark = "unseen" | "onward";

export function markPath(role: Role, workPath: string, mark: Mark): string {
  return role.mailbox.file("inbox/marks", `${stemOf(nameOf(workPath))}.${mark}`);
}

export function isUnseen(role: Role, workPath: string): boolean {
  return exists(markPath(role, workPath, "unseen"));
}

/** Not durable until the marks folder is synced. */
export function markUnseen(role: Role, workPath: string): void {
  const path = markPath(role, workPath, "unseen");
  if (!exists(path)) inFolder(role.mailbox.folder("inbox/marks"), () => disk.create(path, ""));
}

/** Before a stump in process is made whole: the agent may have been shown the stump, and must see the rest. */
export function markWorkUnseen(role: Role, path: string): void {
  if (!path.startsWith(role.mailbox.folder("inbox/in_process"))) return;
  markUnseen(role, isBatchName(nameOf(folderOf(path))) ? folderOf(path) : path);
  disk.sync(role.mailbox.folder("inbox/marks"));
}

/** Only a hint, which spares a search of `sent/`. A note names nothing, and leaves an earlier name in place. */
export function markOnward(role: Role, workPath: string, gitHandoffName: string | undefined): void {
  const path = markPath(role, workPath, "onward");
  if (gitHandoffName === undefined && exists(path)) return;
  bestEffort(() => inFolder(role.mailbox.folder("inbox/marks"), () => disk.overwrite(path, gitHandoffName ?? "")));
}

/** Needs no sync: a mark that returns after a power cut only has the work printed once more. */
export function markSeen(role: Role, workPath: string): void {
  const path = markPath(role, workPath, "unseen");
  if (exists(path)) bestEffort(() => disk.unlink(path));
}

/** Removes the marks of work that has left `in_process/`, so that none can attach to later work of the same name. */
export function pruneMarks(role: Role): void {
  const marks = listNames(role.mailbox.folder("inbox/marks"));
  if (marks.length === 0) return;
  const inProcess = listNames(role.mailbox.folder("inbox/in_process")).map(stemOf);
  for (const name of marks) {
    if (!inProcess.includes(name.replace(/\.\w+$/, "")))
      bestEffort(() => disk.unlink(role.mailbox.file("inbox/marks", name)));
  }
}
