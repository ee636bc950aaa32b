import type { Mailbox } from "../../project/mailbox.ts";
import { mailFolders } from "../../project/mailbox.ts";
import { type Project, postingMailbox } from "../../project/project.ts";
import { formatSequence, idInName, parseSubmitId } from "../../protocol/names.ts";
import { pause, uptime } from "../../system/clock.ts";
import { bestEffort, errorCode, unlessMissing } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { inFolder } from "../../system/fs/durable.ts";
import { readText, statOf } from "../../system/fs/read.ts";
import { freeInboxPath } from "./free-paths.ts";
import { mailUnder } from "./mail.ts";

const STALE_LOCK_MS = 2000;

/** Undefined if the counter is missing or is no number. */
export function readCounter(mailbox: Mailbox): number | undefined {
  const text = readText(mailbox.sequence)?.trim() ?? "";
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

/** Whether `sender` draws its numbers from this mailbox's counter. */
export function usesCounter(project: Project, mailbox: Mailbox, sender: string): boolean {
  return project.workers.some((worker) => worker.role.name === sender && postingMailbox(project, worker) === mailbox);
}

/** Searches history, so it is only for a counter that was lost. */
function highestInUse(project: Project, counter: Mailbox): number {
  let highest = 0;
  const note = (name: string): boolean => {
    const { sequence, sender = "" } = parseSubmitId(idInName(name)) ?? {};
    if (Number(sequence) > highest && usesCounter(project, counter, sender)) highest = Number(sequence);
    return false;
  };
  for (const mailbox of project.mailboxes) for (const folder of mailFolders()) mailUnder(mailbox.place(folder), note);
  return highest;
}

export function isLockStale(mailbox: Mailbox): boolean {
  return Date.now() - (statOf(mailbox.sequenceLock)?.mtimeMs ?? Date.now()) >= STALE_LOCK_MS;
}

export function breakLock(mailbox: Mailbox): void {
  try {
    unlessMissing(() => disk.rmdir(mailbox.sequenceLock));
  } catch (error) {
    if (errorCode(error) !== "ENOTEMPTY") throw error;
  }
  // Whatever else has that name is not ours to delete.
  if (statOf(mailbox.sequenceLock))
    disk.rename(mailbox.sequenceLock, freeInboxPath(mailbox.top, "sequence.lock.stale"));
}

/** Upstream's lock is a folder. Our own commands are already kept apart by the queue's lock. */
function withUpstreamLock<T>(mailbox: Mailbox, action: () => T): T {
  for (let since: number | undefined; ;) {
    try {
      inFolder(mailbox.top, () => disk.mkdir(mailbox.sequenceLock));
      break;
    } catch (error) {
      if (errorCode(error) !== "EEXIST") throw error;
    }
    since ??= uptime();
    if (isLockStale(mailbox) || uptime() - since >= STALE_LOCK_MS) breakLock(mailbox);
    else pause(10);
  }
  try {
    return action();
  } finally {
    bestEffort(() => disk.rmdir(mailbox.sequenceLock));
  }
}

/** Names order mail by their time, so this is now, unless the clock has been set back since the last one. */
export function takeStamp(mailbox: Mailbox): number {
  const last = Number(/^\d{1,14}$/.exec(readText(mailbox.lastStamp) ?? "")?.[0] ?? 0);
  const at = Math.max(Date.now(), last + 1);
  inFolder(mailbox.top, () => disk.overwrite(mailbox.lastStamp, `${at}`));
  return at;
}

/** What makes an id. */
export interface Numbering {
  sequence: number;
  at: number;
}

/** The first of `count` numbers, and their time. */
export function takeNumbers(project: Project, mailbox: Mailbox, count: number): Numbering {
  return { sequence: takeSequences(project, mailbox, count), at: takeStamp(mailbox) };
}

/**
 * Advances the counter by `count`, and to `atLeast`. Gives the first number taken.
 * It is not synced: an id also holds its time, so a number that a power cut brings back makes no id twice.
 */
export function takeSequences(project: Project, mailbox: Mailbox, count: number, atLeast: number = 0): number {
  return withUpstreamLock(mailbox, () => {
    const last = Math.max(readCounter(mailbox) ?? highestInUse(project, mailbox), atLeast);
    disk.overwrite(mailbox.sequence, `${formatSequence(last + count)}\n`);
    return last + 1;
  });
}
