import { lstatSync } from "node:fs";
import { relative } from "@std/path";
import { statePath } from "../../project/layout.ts";
import type { Mailbox, Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { EXTENSION, isHandoffName, parseSubmitId, REASON_EXTENSION } from "../../protocol/names.ts";
import { isSplitBatch } from "../../queue/work/complete-work.ts";
import { allAuditRecords } from "../../store/audit-records.ts";
import type { DaemonInfo } from "../../store/daemon-info.ts";
import { pidIn } from "../../store/daemon-info.ts";
import { unfinishedEntries } from "../../store/journal/journal.ts";
import { isLockStale, readCounter, usesCounter } from "../../store/mail/sequence.ts";
import { reasonFor } from "../../store/mail/set-aside.ts";
import { workInProcess } from "../../store/mail/work.ts";
import { bestEffort, errorMessage } from "../../system/failure.ts";
import { TEMPORARY_NAME } from "../../system/fs/durable.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, isFolder, listNames } from "../../system/fs/read.ts";
import { type Finding, finding } from "../finding.ts";
import type { Snapshot } from "./snapshot.ts";

const OLD_TEMPORARY_MS = 60_000;
/** What git, Finder and the like leave in any folder. */
const HARMLESS = new Set([".gitkeep", ".keep", ".gitignore", ".DS_Store"]);

const namesIn = (folder: string): string[] => bestEffort(() => listNames(folder)) ?? [];

function unlessUnreadable(path: string, check: () => Finding[]): Finding[] {
  try {
    return check();
  } catch (error) {
    return [finding("unreadable", path, errorMessage(error))];
  }
}

export function checkTree(project: Project, snapshot: Snapshot, daemon: DaemonInfo): Finding[] {
  const { root } = project;
  const mailboxes = project.mailboxes.filter(({ worktree }) => isFolder(worktree));
  const pidFile = statePath(root, "pid");
  const isPidStale = exists(pidFile) && !daemon.running;
  return [
    ...mailboxes.flatMap(checkMailbox),
    ...snapshot.others.flatMap(({ name, place }) => checkOther(name, place)),
    ...(["state", "journal", "board", "daemon"] as const).flatMap((name) =>
      oldTemporaries(statePath(root, name), project.mailbox, TEMPORARY_NAME),
    ),
    ...project.workers.flatMap((worker) => bestEffort(() => checkWork(project, worker)) ?? []),
    ...checkCounters(project, snapshot),
    ...(isPidStale
      ? [
          finding(
            "pid-stale",
            pidFile,
            `It names pid ${pidIn(pidFile) ?? "nothing"}, which is no daemon of this project.`,
          ),
        ]
      : []),
    ...unlessUnreadable(statePath(root, "journal"), () =>
      unfinishedEntries(root).map((path) =>
        finding("change-unfinished", path, "A command was stopped in the middle of this change."),
      ),
    ),
    ...unlessUnreadable(statePath(root, "audits"), () =>
      allAuditRecords(root)
        .filter(({ candidate }) => !candidate)
        .map(({ path }) => finding("audit-record-broken", path, "It is not an audit record.")),
    ),
  ];
}

function checkMailbox(mailbox: Mailbox): Finding[] {
  const findings: Finding[] = [];
  const folders = [mailbox.top, mailbox.folder("inbox"), ...mailbox.standardFolders];
  const impostor = folders.find((path) => !isFolder(path) && bestEffort(() => lstatSync(path)));
  const missing = mailbox.standardFolders.filter((path) => !isFolder(path)).map((path) => relative(mailbox.top, path));
  if (impostor)
    findings.push(finding("unreadable", impostor, "It should be a folder, and no mail can pass through it."));
  else if (missing.length > 0)
    findings.push(
      finding("folder-missing", mailbox.top, `It lacks ${missing.map((name) => `${name}/`).join(", ")}.`, { mailbox }),
    );
  if (bestEffort(() => isLockStale(mailbox)))
    findings.push(
      finding("lock-stale", mailbox.sequenceLock, "Upstream's scripts would wait for this lock for ever.", { mailbox }),
    );

  for (const name of namesIn(mailbox.folder("set_aside")).filter(isHandoffName)) {
    const path = mailbox.file("set_aside", name);
    findings.push(finding("set-aside", path, `It was set aside: ${reasonFor({ path, name, place: { mailbox } })}`));
  }
  // Mail one level too high is as lost as mail under a wrong name.
  for (const folder of folders.slice(0, 2)) {
    for (const name of namesIn(folder).filter(isHandoffName)) {
      findings.push(
        finding("stray-file", `${folder}/${name}`, "No command looks for mail in this folder.", {
          fix: "Move it to outbox/.",
        }),
      );
    }
  }
  const vouchers = oldTemporaries(mailbox.folder("first_offer"), mailbox, /./).filter(
    ({ path }) =>
      lstatSync(path, { throwIfNoEntry: false })?.nlink === 1 &&
      !exists(mailbox.file("outbox", nameOf(path) + EXTENSION)),
  );
  return [...findings, ...oldTemporaries(mailbox.folder("outbox/tmp"), mailbox, /./), ...vouchers];
}

function oldTemporary(path: string, mailbox: Mailbox): Finding[] {
  const age = Date.now() - (bestEffort(() => lstatSync(path).mtimeMs) ?? Date.now());
  return age > OLD_TEMPORARY_MS
    ? [finding("temp-file-old", path, "A command was stopped while it wrote this file.", { mailbox })]
    : [];
}

function oldTemporaries(folder: string, mailbox: Mailbox, pattern: RegExp): Finding[] {
  return namesIn(folder)
    .filter((name) => pattern.test(name) && !HARMLESS.has(name))
    .flatMap((name) => oldTemporary(`${folder}/${name}`, mailbox));
}

function checkOther(name: string, place: Place): Finding[] {
  const { folder, state, mailbox } = place;
  const path = `${folder}/${name}`;
  if (TEMPORARY_NAME.test(name) || name.startsWith(".headers.")) return oldTemporary(path, mailbox);
  const isReason =
    name.endsWith(REASON_EXTENSION) &&
    (state === "failed" ||
      (state === "queued" && exists(mailbox.file("failed", name.slice(0, -REASON_EXTENSION.length)))));
  const isExpected =
    HARMLESS.has(name) || isReason || state === "rejected" || (state === "held" && name.endsWith(".reviews.json"));
  // Strays go along with a batch when it is completed, and need nobody's attention there.
  if (isExpected || (state === "completed" && place.isBatch)) return [];
  const buried = namesIn(path).filter(isHandoffName);
  if (buried.length > 0) {
    return buried.map((file) =>
      finding("stray-file", `${path}/${file}`, "No command looks for mail in this folder.", {
        fix: "Move it up one folder.",
      }),
    );
  }
  return [
    finding(
      "stray-file",
      path,
      name.includes(".handoff")
        ? "Its name does not end in .handoff, so it is never read as mail."
        : "It is no handoff, so no command reads it.",
    ),
  ];
}

function checkWork(project: Project, worker: Worker): Finding[] {
  const all = workInProcess(worker);
  const inProcess = all.filter(({ files }) => files.length > 0);
  const isFirstResident = project.workers.find(({ mailbox }) => mailbox === worker.mailbox) === worker;
  const empty = isFirstResident ? all.filter(({ files }) => files.length === 0) : [];
  return [
    ...empty.map(({ path }) => finding("batch-empty", path, "This batch holds no handoffs.", { worker })),
    ...inProcess
      .filter(isSplitBatch)
      .map(({ path }) => finding("batch-split", path, "Part of this batch is already in completed/.", { worker })),
  ];
}

function checkCounters(project: Project, { entries }: Snapshot): Finding[] {
  const highest = new Map<string, number>();
  for (const { id, owner } of entries) {
    const parts = owner ? undefined : parseSubmitId(id);
    if (parts && Number(parts.sequence) > (highest.get(parts.sender) ?? 0))
      highest.set(parts.sender, Number(parts.sequence));
  }
  return project.mailboxes.flatMap((mailbox) => {
    const used = [...highest].filter(([sender]) => usesCounter(project, mailbox, sender));
    const top = Math.max(0, ...used.map(([, number]) => number));
    const counter = bestEffort(() => readCounter(mailbox) ?? 0);
    if (counter === undefined)
      return finding(
        "unreadable",
        mailbox.sequence,
        "It should be a file that holds a number, and nothing can be submitted without it.",
      );
    if (top <= counter || !isFolder(mailbox.worktree)) return [];
    return finding("counter-behind", mailbox.sequence, `The counter is at ${counter}, but number ${top} is in use.`, {
      mailbox,
      highest: top,
    });
  });
}
