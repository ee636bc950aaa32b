// The part of a claim that changes the queue. All of it runs with the queue locked.

import type { Project, Role } from "../../project/project.ts";
import { isNonForwarding, priorityOf } from "../../protocol/fields.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { batchName, isFrontName, priorityInName, withoutPrefixes } from "../../protocol/names.ts";
import { instantAfter } from "../../protocol/time.ts";
import { stamped } from "../../store/journal/steps.ts";
import { firstInOrder, type Work, waitingNames, workInProcess, workName } from "../../store/mail/inbox.ts";
import { freeInboxPath, type Mail, readMail } from "../../store/mail/mail.ts";
import { markUnseen, pruneMarks } from "../../store/mail/marks.ts";
import { errorMessage } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import {
  discard,
  makeFolder,
  move,
  removeDurably,
  replaceFiles,
  stage,
  syncFoldersOf,
} from "../../system/fs/durable.ts";
import { exists } from "../../system/fs/read.ts";
import type { Stillness } from "../../system/fs/stillness.ts";
import { damageOf, repairCopy } from "../deliver/repair-copy.ts";

export interface Taking {
  project: Project;
  role: Role;
  notices: string[];
  /** Absent once the claim has waited long enough for damaged files to be still. */
  stillness: Stillness | undefined;
  /** The holder's HEAD, where the profile records it. */
  base?: string;
}

/** A damaged file may still be growing. The claim waits that long, without the lock, and starts again. */
export class NotStillYet {
  constructor(readonly waitMs: number) {}
}

/** The file's sound content, repaired if need be; undefined if it cannot be served. */
export function servable(taking: Taking, path: string): Mail | undefined {
  const { project, role, notices, stillness } = taking;
  let mail: ReturnType<typeof readMail>;
  try {
    mail = readMail(path);
  } catch (error) {
    if (path.includes("/inbox/in_process/")) throw error;
    notices.push(`Skipped ${path}: ${errorMessage(error)}.`);
  }
  const damage = mail && damageOf(project, role, mail);
  if (!mail || !damage) return mail as Mail | undefined;
  if (!stillness) return undefined;
  const waitMs = mail.handoff ? stillness.remaining(path) : 0;
  if (waitMs > 0) throw new NotStillYet(waitMs);
  notices.push(repairCopy(role, mail, damage));
  return damage.original ? (readMail(path) as Mail) : undefined;
}

/** The mail that the next claim takes: the first in name order, and in batch mode all that go with it. */
export function nextMail(taking: Taking, mode: ReceiveMode): Mail[] {
  const folder = taking.role.mailbox.folder("inbox/new");
  let names = waitingNames(taking.role);
  let first: Mail | undefined;
  while (!first && names.length > 0) {
    const least = firstInOrder(taking.role, names);
    first = servable(taking, `${folder}/${least}`);
    if (!first || mode === "batch") names = names.filter((name) => name !== least);
  }
  if (!first || mode === "task") return first ? [first] : [];

  const { name: firstName, handoff } = first;
  const priority = priorityOf(handoff);
  const mayJoin = (name: string): boolean =>
    isFrontName(name) === isFrontName(firstName) &&
    [priority, priorityInName(firstName), undefined].includes(priorityInName(name));
  const others = names
    .filter(mayJoin)
    .sort()
    .flatMap((name) => servable(taking, `${folder}/${name}`) ?? []);
  const joins = (other: Mail): boolean =>
    priorityOf(other.handoff) === priority && isNonForwarding(other.handoff) === isNonForwarding(handoff);
  return [first, ...others.filter(joins)];
}

function claimStamps(mail: Mail, base: string | undefined, now: number): OwnedBy<"claim"> {
  const dequeued_at = instantAfter(header(mail.handoff, "enqueued_at"), now);
  // Rejected work is done again on top of its first attempt, whose changes still count.
  const keepsBase = header(mail.handoff, "rejected_at") && header(mail.handoff, "task_base_commit");
  return base === undefined || keepsBase ? { dequeued_at } : { dequeued_at, task_base_commit: base };
}

export function freeBatchPath(role: Role): string {
  const now = Date.now();
  for (let number = 1; ; number++) {
    const name = batchName(now, number);
    const path = role.mailbox.file("inbox/in_process", name);
    if (!exists(path) && !exists(role.mailbox.file("inbox/completed", name))) return path;
  }
}

/** Marks, moves, then stamps. Each file's move decides it; the mark lets the next command finish the rest. */
export function takeMail({ role, base }: Taking, mail: Mail[], mode: ReceiveMode): Work {
  const isBatch = mode === "batch";
  const inProcess = role.mailbox.folder("inbox/in_process");
  const folder = isBatch ? freeBatchPath(role) : inProcess;
  const now = Date.now();
  const names = new Set(mail.map(({ name }) => name));
  const moves = mail.map((item) => {
    const plain = withoutPrefixes(item.name);
    const to = freeInboxPath(folder, names.has(plain) ? item.name : plain);
    return { from: item.path, to, content: stamped(item, claimStamps(item, base, now)), staged: "" };
  });
  const work: Work = { path: isBatch ? folder : (moves[0]?.to ?? folder), isBatch, files: moves.map(({ to }) => to) };

  pruneMarks(role);
  markUnseen(role, work.path);
  try {
    // Staged before anything moves, so that a full disk leaves the mail waiting.
    for (const item of moves) item.staged = stage(inProcess, item.content.text, item.content.mode);
    for (const { staged } of moves) disk.sync(staged);
    disk.sync(role.mailbox.folder("inbox/marks"));
    makeFolder(folder);
    for (const { from, to, staged } of moves) {
      move(from, to);
      disk.rename(staged, to);
    }
  } catch (error) {
    for (const { staged } of moves) if (staged) discard(staged);
    throw error;
  }
  syncFoldersOf([...work.files, work.path, ...mail.map(({ path }) => path)]);
  return work;
}

export function lacksStamp(mail: Mail): boolean {
  return header(mail.handoff, "dequeued_at") === undefined;
}

/** Finishes a claim that died between a move and its stamp. */
export function stampLate({ base }: Taking, items: Mail[]): void {
  const now = Date.now();
  replaceFiles(items.map((item) => stamped(item, claimStamps(item, base, now))));
  syncFoldersOf(items.map(({ path }) => path));
}

/** The role's work, without the empty batch folders that a killed command can leave. */
export function workAfterTidying(role: Role): Work[] {
  return workInProcess(role).filter((work) => {
    if (work.files.length > 0) return true;
    removeDurably(work.path);
    // Strays go along to where the batch went.
    if (exists(work.path)) move(work.path, freeInboxPath(role.mailbox.folder("inbox/completed"), workName(work)));
    return false;
  });
}
