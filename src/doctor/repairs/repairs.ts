// Each repair runs with the queue locked and looks again first, since a daemon may have been at work since the check.

import type { Project } from "../../project/project.ts";
import { header } from "../../protocol/handoff.ts";
import { rewindTo } from "../../protocol/headers.ts";
import { parseInstant } from "../../protocol/time.ts";
import { requeue } from "../../queue/admin/release.ts";
import { damageOf, repairCopy } from "../../queue/deliver/repair-copy.ts";
import { completedTwinOf } from "../../queue/work/complete-work.ts";
import { workAfterTidying } from "../../queue/work/take-mail.ts";
import { recover, takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { isOurDaemonRunning, withQueue } from "../../store/locks.ts";
import { freeInboxPath, freeOriginalPath } from "../../store/mail/free-paths.ts";
import { mailIn, readMail } from "../../store/mail/mail.ts";
import { breakLock, isLockStale, takeSequences } from "../../store/mail/sequence.ts";
import { setAside } from "../../store/mail/set-aside.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { makeFolder, removeDurably, TEMPORARY_NAME } from "../../system/fs/durable.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, statOf } from "../../system/fs/read.ts";
import { phantomMail } from "../checks/phantoms.ts";
import { defectOfOriginal } from "../checks/snapshot.ts";
import type { Code } from "../codes.ts";
import type { Finding } from "../finding.ts";
import { restoreMailbox } from "./redeliver.ts";
import { relocate } from "./relocate.ts";

type Target = Finding & Required<Pick<Finding, "mailbox" | "file" | "worker" | "phantom">>;

/** In the order in which they are made: a broken file or second copy goes before the work in process is counted. */
const REPAIRS: Partial<Record<Code, (project: Project, target: Target) => void>> = {
  "project-moved": relocate,
  "change-unfinished": ({ root }) => {
    const [stuck] = recover(root);
    if (stuck) throw new Error(stuck.reason);
  },
  "mailbox-lost": (project, { worker }) => restoreMailbox(project, worker),
  "folder-missing": (_, { mailbox }) => {
    for (const folder of mailbox.standardFolders) makeFolder(folder);
  },
  "lock-stale": (_, { mailbox }) => void (isLockStale(mailbox) && breakLock(mailbox)),
  "pid-stale": ({ root }, { path }) => void (isOurDaemonRunning(root) || removeDurably(path)),
  "temp-file-old": (_, { path, mailbox }) => {
    // Ours only ever duplicate something. Another writer's may be the only trace of a handoff.
    if (TEMPORARY_NAME.test(nameOf(path)) || statOf(path)?.size === 0) removeDurably(path);
    else if (exists(path)) setAside(path, mailbox, "set_aside", "a temporary file that was never queued");
  },
  "counter-behind": (project, { mailbox, highest }) => void takeSequences(project, mailbox, 0, highest),
  "file-broken": repairBrokenFile,
  "copy-duplicate": (_, { path, file: { place }, about = [] }) => {
    if (![path, ...about].every(exists)) return;
    setAside(path, place.mailbox, "set_aside", `a second copy of ${about.join()}`);
    if (place.isBatch) removeDurably(place.folder);
  },
  "phantom-mailbox": adoptPhantomMail,
  "batch-empty": (_, { worker }) => void workAfterTidying(worker),
  "batch-split": joinBatch,
  "several-in-process": (project, { worker }) => {
    const claimedAt = (work: Work): number =>
      Math.min(
        ...itemsOf(work).map(({ handoff }) => parseInstant(header(handoff, "dequeued_at")) ?? Number.MAX_SAFE_INTEGER),
        Number.MAX_SAFE_INTEGER,
      );
    requeue(
      project,
      worker,
      currentWork(worker)
        .sort((a, b) => claimedAt(a) - claimedAt(b))
        .slice(1),
    );
  },
};

export function inRepairOrder(findings: Finding[]): Finding[] {
  const order = Object.keys(REPAIRS);
  return findings.toSorted((a, b) => order.indexOf(a.code) - order.indexOf(b.code));
}

export function repair(project: Project, target: Finding): Promise<void> {
  return withQueue(project.root, () => REPAIRS[target.code]?.(project, target as Target));
}

/** A finished copy is never rebuilt: nobody knows when it was claimed or completed. */
function repairBrokenFile(project: Project, { path, mailbox, role, file: listed }: Target): void {
  const file = readMail(listed);
  if (!file) return;
  if (!role) {
    const defect = defectOfOriginal(file);
    if (defect) setAside(path, mailbox, "set_aside", `${file.name} ${defect}`);
    return;
  }
  const damage = damageOf(project, role, file);
  if (!damage) return;
  repairCopy(role, file, file.place.state === "completed" ? { defect: damage.defect } : damage);
}

/** Claimed phantom mail goes back to `new/`, as its role may hold other work by now. */
function adoptPhantomMail({ root }: Project, { phantom, mailbox }: Target): void {
  for (const { path, name, place } of phantomMail(phantom)) {
    const to = place.isInbox
      ? freeInboxPath(mailbox.ofRole.folder("inbox/new"), name)
      : freeOriginalPath(mailbox.folder("outbox"), name);
    takeAllOrNone(root, [{ do: "move", path, to, set: place.state === "in_process" ? rewindTo("new") : undefined }]);
  }
}

/** Joins it in process: the agent's next `complete` finishes it, so no completion time is made up. */
function joinBatch({ root }: Project, { path: batch, worker }: Target): void {
  const finished = completedTwinOf(worker.mailbox, batch);
  if (!finished || !exists(batch)) return;
  const moves = mailIn(finished).map(({ path, name }): Step => ({ do: "move", path, to: freeInboxPath(batch, name) }));
  takeAllOrNone(root, [...moves, { do: "remove", path: finished.folder }]);
}
