// The part of a claim that changes the queue. All of it runs with the queue locked.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { isPool, poolName } from "../../project/roles.ts";
import { isDashboardSender, isRedone, priorityOf } from "../../protocol/fields.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { isFrontName, priorityInName, withoutPrefixes } from "../../protocol/names.ts";
import { isOnlyToMerge } from "../../protocol/tasks/course.ts";
import { instantAfter } from "../../protocol/time.ts";
import { stamped } from "../../store/journal/steps.ts";
import { freeBatchPlace, freeInboxPath } from "../../store/mail/free-paths.ts";
import { claimableNames, firstInOrder, keeperOf } from "../../store/mail/inbox.ts";
import type { BrokenMail, Mail, MailFile } from "../../store/mail/mail.ts";
import { fileIn, pathsOf, readMail } from "../../store/mail/mail.ts";
import { markUnseen, pruneMarks } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { workInProcess } from "../../store/mail/work.ts";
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
import { nameOf } from "../../system/fs/paths.ts";
import { exists } from "../../system/fs/read.ts";
import type { Stillness } from "../../system/fs/stillness.ts";
import { damageOf, repairCopy } from "../deliver/repair-copy.ts";
import { keptFor } from "../pool/away.ts";

export interface Taking {
  project: Project;
  worker: Worker;
  notices: string[];
  /** Absent once the claim has waited long enough for damaged files to be still. */
  stillness: Stillness | undefined;
  /** The worker's HEAD, where the profile records it. */
  base?: string;
}

/** A damaged file may still be growing. The claim waits that long, without the lock, and starts again. */
export class NotStillYet {
  constructor(readonly waitMs: number) {}
}

/** The file's sound content, repaired if need be; undefined if it cannot be served. */
export function servable({ project, worker: { role }, notices, stillness }: Taking, file: MailFile): Mail | undefined {
  const { path } = file;
  let mail: Mail | BrokenMail | undefined;
  try {
    mail = readMail(file);
  } catch (error) {
    if (file.place.state === "in_process") throw error;
    notices.push(`Skipped ${path}: ${errorMessage(error)}.`);
  }
  if (!mail || !damageOf(project, role, mail)) return mail as Mail | undefined;
  if (!stillness) return undefined;
  const waitMs = mail.handoff ? stillness.remaining(path) : 0;
  if (waitMs > 0) throw new NotStillYet(waitMs);
  // It may have grown between the read and the look that found it still.
  const settled = readMail(file);
  const damage = settled && damageOf(project, role, settled);
  if (!settled || !damage) return settled as Mail | undefined;
  notices.push(repairCopy(role, settled, damage));
  return damage.original ? (readMail(file) as Mail) : undefined;
}

/** The mail that the next claim takes: the first in name order, and in batch mode all that go with it. */
export function nextMail(taking: Taking, mode: ReceiveMode, among: string[] = claimableNames(taking.worker)): Mail[] {
  const { role } = taking.worker;
  let names = among;
  let first: Mail | undefined;
  while (!first && names.length > 0) {
    const least = firstInOrder(role, names);
    first = least && servable(taking, least);
    if (!first || mode === "batch") names = names.filter((name) => name !== least?.name);
  }
  const behind = first && isPool(role) && isDashboardSender(header(first.handoff, "from") ?? "");
  // A new task has no commit, and must start from all that is finished, such as a task that it has waited for.
  const toMerge = behind ? keptFor(taking.project, taking.worker, (name) => among.includes(name)).toMerge : [];
  if (toMerge.length > 0 && !toMerge.some(({ name }) => name === first?.name))
    return nextMail(
      taking,
      mode,
      toMerge.map(({ name }) => name),
    );
  if (!first || mode === "task") return first ? [first] : [];

  const { name: firstName, handoff, place } = first;
  const priority = priorityOf(handoff);
  const mayJoin = (name: string): boolean =>
    isFrontName(name) === isFrontName(firstName) &&
    [priority, priorityInName(firstName), undefined].includes(priorityInName(name));
  const others = names
    .filter(mayJoin)
    .sort()
    .flatMap((name) => servable(taking, fileIn(place, name)) ?? []);
  const { pipeline } = taking.project;
  const joins = (other: Mail): boolean =>
    priorityOf(other.handoff) === priority &&
    isOnlyToMerge(other.handoff, pipeline) === isOnlyToMerge(handoff, pipeline);
  return [first, ...others.filter(joins)];
}

function claimStamps(mail: Mail, { worker, base }: Taking, now: number): OwnedBy<"claim"> {
  const { handoff, name } = mail;
  const stamps = { dequeued_at: instantAfter(header(handoff, "enqueued_at"), now), worker: poolName(worker) };
  // Rejected or dropped work is done again on top of its first attempt, whose changes still count.
  const isAgain = isRedone(handoff);
  const isOwn = !isPool(worker.role) || keeperOf(worker.role, name) === worker;
  const keepsBase = isAgain && isOwn && header(handoff, "task_base_commit");
  return base === undefined || keepsBase ? stamps : { ...stamps, task_base_commit: base };
}

/** Marks, moves, then stamps. A file is claimed once it has moved; the mark lets the next command finish the rest. */
export function takeMail(taking: Taking, mail: Mail[], mode: ReceiveMode): Work {
  const { mailbox } = taking.worker;
  const inProcess = mailbox.folder("inbox/in_process");
  const place = mode === "batch" ? freeBatchPlace(taking.worker) : mailbox.place("inbox/in_process");
  const { folder, isBatch } = place;
  const now = Date.now();
  const names = new Set(mail.map(({ name }) => name));
  const moves = mail.map((item) => {
    const plain = withoutPrefixes(item.name);
    const to = freeInboxPath(folder, names.has(plain) ? item.name : plain);
    return { from: item.path, to, content: stamped(item, claimStamps(item, taking, now)), staged: "" };
  });
  const files = moves.map(({ to }) => fileIn(place, nameOf(to)));
  const work: Work = { path: isBatch ? folder : (files[0]?.path ?? folder), mailbox, isBatch, files };

  pruneMarks(mailbox);
  markUnseen(work);
  try {
    // Staged before anything moves, so that a full disk leaves the mail waiting.
    for (const item of moves) item.staged = stage(inProcess, item.content.text, item.content.mode);
    for (const { staged } of moves) disk.sync(staged);
    disk.sync(mailbox.folder("inbox/marks"));
    makeFolder(folder);
    for (const { from, to, staged } of moves) {
      move(from, to);
      disk.rename(staged, to);
    }
  } catch (error) {
    for (const { staged } of moves) if (staged) discard(staged);
    throw error;
  }
  syncFoldersOf(pathsOf([...files, work, ...mail]));
  return work;
}

export function lacksStamp(mail: Mail): boolean {
  return header(mail.handoff, "dequeued_at") === undefined;
}

/** Finishes a claim that died between a move and its stamp. */
export function stampLate(taking: Taking, items: Mail[]): void {
  const now = Date.now();
  replaceFiles(items.map((item) => stamped(item, claimStamps(item, taking, now))));
  syncFoldersOf(items.map(({ path }) => path));
}

/** The worker's work, without the empty batch folders that a killed command can leave. */
export function workAfterTidying(worker: Worker): Work[] {
  return workInProcess(worker).filter((work) => {
    if (work.files.length > 0) return true;
    removeDurably(work.path);
    // Files that are not mail keep the folder from being removed, so it moves to completed/.
    if (exists(work.path))
      move(work.path, freeInboxPath(work.mailbox.ofRole.folder("inbox/completed"), nameOf(work.path)));
    return false;
  });
}
