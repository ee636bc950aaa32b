// Which history is finished with, and moving it to the archive.

import { readFileSync } from "node:fs";
import { relative } from "@std/path";
import type { Context } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import { header } from "../../protocol/handoff.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import { idInName, isSubmitId, REASON_EXTENSION } from "../../protocol/names.ts";
import type { Standing } from "../../protocol/tasks/state.ts";
import { isDoneAndMerged } from "../../protocol/tasks/state.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { retirementOf } from "../../protocol/tasks/tasks.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Archived } from "../../store/archive.ts";
import { addToArchive } from "../../store/archive.ts";
import { addToArchiveIndex, digestOf, readArchiveIndex } from "../../store/archive-index.ts";
import { cardTextPath, readCardText, rejectMarkerPath } from "../../store/board.ts";
import { readDaemonReport } from "../../store/daemon-state.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import { withQueue } from "../../store/locks.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { pathsOf } from "../../store/mail/mail.ts";
import { fingerprintOf, surveyMail } from "../../store/mail/survey.ts";
import { readTasks } from "../../store/tasks.ts";
import { sleep } from "../../system/clock.ts";
import { unlessMissing } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { discard, removeDurably } from "../../system/fs/durable.ts";
import { exists } from "../../system/fs/read.ts";
import { compareText } from "../../text/wording.ts";
import { coveredWorkers, keptFor } from "../pool/away.ts";
import { readStandings } from "./standings.ts";
import { recordSteps } from "./steps.ts";

/** An original and its copies, which go together or not at all. */
interface Family {
  files: MailFile[];
  tasks: Set<string>;
  digests: string[];
  isKept: boolean;
}

export interface Pruning {
  tasks: Task[];
  families: Family[];
}

const STAMPS = ["created_at", "enqueued_at", "completed_at", "rejected_at", "withdrawn_at"] as const;

function lastTouched({ handoff, stats }: Mail): number {
  return Math.max(...STAMPS.map((name) => parseInstant(header(handoff, name)) ?? 0)) || stats.mtimeMs;
}

function familiesOf(project: Project, tasks: Tasks, before: number): Family[] {
  const families = new Map<string, Family>();
  const away = coveredWorkers(project, readDaemonReport(project.root).agents);
  // Whenever such a worker is back, the latest of its copies to merge brings it what it has missed.
  const enqueuedAt = ({ handoff }: Mail): string => header(handoff, "enqueued_at") ?? "";
  const overtaken = away.flatMap((worker) =>
    keptFor(project, worker)
      .toMerge.sort((a, b) => compareText(enqueuedAt(a), enqueuedAt(b)))
      .slice(0, -1),
  );
  const spare = new Set(pathsOf(overtaken));
  surveyMail(
    project,
    {
      mail(file) {
        const { path, name, place } = file;
        const id = file.handoff && header(file.handoff, "id");
        const key = isSubmitId(id)
          ? id
          : (file.defect !== undefined && idInName(name)) || (file.handoff ? `${fingerprintOf(file.handoff)}` : path);
        const family = families.get(key) ?? { files: [], tasks: new Set(), digests: [], isKept: false };
        families.set(key, family);
        family.files.push({ path, name, place });
        family.isKept ||=
          file.defect !== undefined ||
          (place.isLive && !spare.has(path)) ||
          place.state === "failed" ||
          lastTouched(file) > before;
        if (file.defect !== undefined) return;
        for (const task of tasks.of(file.handoff)) family.tasks.add(task.id);
        if (!family.isKept && (!place.isInbox || family.digests.length === 0)) family.digests.push(digestOf(file));
      },
    },
    { withRemoved: true },
  );
  // An original with no copy stays, or `doctor --fix` could not deliver it again.
  for (const family of families.values())
    family.isKept ||=
      family.files.some(({ place }) => place.state === "sent") && !family.files.some(({ place }) => place.isInbox);
  return [...families.values()];
}

/** What was finished before that time: tasks that are merged or cancelled, and completed mail that has no open task. */
export async function planPruning(context: Context, before: number): Promise<Pruning> {
  const { tasks, standings } = await readStandings(context);
  const awaited = tasks.awaited();
  const isFinished = (standing: Standing): boolean => {
    const { task } = standing;
    const endedAt = parseInstant(task.cancelled?.at ?? tasks.cardOf(task)?.updated) ?? 0;
    return (isDoneAndMerged(standing) || standing.state === "cancelled") && endedAt <= before && !awaited.has(task.id);
  };
  const kept = new Set(standings.flatMap((standing) => (isFinished(standing) ? [] : standing.task.id)));
  const families = familiesOf(context.project, tasks, before);

  // A task goes whole, so one that shares a handoff with a task that stays must stay too.
  const byTask = Map.groupBy(
    families.flatMap((family) => [...family.tasks].map((id) => ({ id, family }))),
    ({ id }) => id,
  );
  for (const family of families) if (family.isKept) for (const id of family.tasks) kept.add(id);
  for (const id of kept) {
    for (const { family } of byTask.get(id) ?? []) {
      family.isKept = true;
      for (const other of family.tasks) kept.add(other);
    }
  }
  return {
    tasks: standings.flatMap(({ task }) => (kept.has(task.id) ? [] : task)),
    families: families.filter(({ isKept }) => !isKept),
  };
}

/** So many files are removed under one hold of the lock. */
const FILES_AT_ONCE = 2000;

function removeAll(files: MailFile[]): void {
  for (const { path, place } of files) {
    if (place.state === "rejected") unlessMissing(() => disk.unlink(path + REASON_EXTENSION));
    unlessMissing(() => disk.unlink(path));
  }
  for (const place of new Set(files.map((file) => file.place))) {
    disk.sync(place.folder);
    if (place.isBatch || place.state === "rejected") removeDurably(place.folder);
  }
}

/**
 * Nothing is removed before it is in the archive and the index. Originals go before their copies, which would
 * otherwise seem lost, and cards last, so that a run that was stopped is finished by the next.
 */
export async function prune(context: Context, { tasks: pruned, families }: Pruning): Promise<void> {
  const { root } = context.project;
  const [known, index] = [readTasks(root), new Set(readArchiveIndex(root).split("\n"))];
  const fresh = families.filter(({ digests }) => !digests.some((digest) => index.has(digest)));
  const paths = fresh.flatMap(({ files }) =>
    files.flatMap(({ path, place }) => (place.state === "rejected" ? [path, path + REASON_EXTENSION] : path)),
  );
  const entries: Archived[] = [
    ...paths.flatMap((path) => (exists(path) ? { path: relative(root, path), text: readFileSync(path, "utf8") } : [])),
    ...pruned.flatMap((task) => {
      const card = known.cardOf(task);
      return card
        ? { card, text: readCardText(root, card.name), isCancelled: trueOrAbsent(task.cancelled !== undefined) }
        : [];
    }),
  ];
  if (entries.length > 0) addToArchive(root, entries);
  addToArchiveIndex(
    root,
    fresh.flatMap(({ digests }) => digests),
  );

  const files = families.flatMap((family) => family.files);
  for (const areCopies of [false, true]) {
    const own = files.filter(({ place }) => place.isInbox === areCopies);
    for (let start = 0; start < own.length; start += FILES_AT_ONCE) {
      await withQueue(root, () => removeAll(own.slice(start, start + FILES_AT_ONCE)), context);
      // Commands that poll for the lock need a gap to find it free.
      if (start + FILES_AT_ONCE < own.length) await sleep(20);
    }
  }
  await withQueue(root, () => removeCards(root, known, pruned), context);
}

function removeCards(root: string, known: Tasks, pruned: Task[]): void {
  const tasks = readTasks(root);
  const awaited = tasks.awaited();
  const going = pruned.filter((task) => tasks.cardOf(task)?.lane === known.cardOf(task)?.lane && !awaited.has(task.id));
  const cards = going.flatMap((task) => tasks.cardOf(task) ?? []);
  const remembered = going.flatMap((task) => (tasks.isRecorded(task) ? retirementOf(task, Date.now()) : []));
  takeAllOrNone(root, [
    ...(cards.length > 0 ? [{ do: "cards" as const, changes: cards.map(({ id }) => ({ drop: id })) }] : []),
    ...recordSteps(remembered),
  ]);
  // A text without its card is harmless, so these need neither the journal nor a sync.
  const files = cards.flatMap(({ name }) => [cardTextPath(root, name), rejectMarkerPath(root, name)]);
  for (const path of files) if (path && exists(path)) discard(path);
}
