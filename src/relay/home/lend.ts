// Work for a lent worker is claimed here, in its own mailbox, and stays there until its machine has completed it. So
// `release`, `cancel` and `reject` act on it as on any other, and the machine is told what they have left.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { commitOf } from "../../protocol/fields.ts";
import { roleOf } from "../../protocol/formats/roles-tsv.ts";
import { header, renderHandoff } from "../../protocol/handoff.ts";
import { allStretchesOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { hasTask } from "../../queue/tasks/assignment.ts";
import { claimOnBehalf } from "../../queue/work/on-behalf.ts";
import { readCardText } from "../../store/board.ts";
import type { Claim, Link } from "../../store/links.ts";
import { endClaim, keysOf, nextSeq, spool, workOfClaim } from "../../store/links.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { isUnseen, markSeen } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort } from "../../system/failure.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { MIB } from "../../system/fs/read.ts";
import type { FromHome, ItemOf } from "../wire.ts";

const BATCH_BYTES = 8 * MIB;

export const claimOf = ({ claims }: Link, worker: string): Claim | undefined =>
  claims.find((claim) => claim.worker === worker);

const tasksFor = ({ root }: Project, items: Mail[]): Tasks | undefined =>
  items.some(hasTask) ? readTasks(root) : undefined;

/** Marks the news that only some of the work's tasks are cancelled. Completed work is not sent again for that. */
const PART = "part";

function newsOf(items: Mail[], tasks: Tasks | undefined): string[] {
  const own = items.flatMap(({ handoff }) => tasks?.of(handoff) ?? []);
  const cancelled = own.filter((task) => task.cancelled);
  return [
    ...items.flatMap(({ handoff }) =>
      header(handoff, "rejected_at") ? `rejected ${header(handoff, "rejected_at")}` : [],
    ),
    ...cancelled.map(({ id, unsent = [] }) =>
      cancelled.length < own.length ? `${PART} ${id}` : `cancelled ${id} ${unsent.length}`,
    ),
  ];
}

/** The rejections and cancellations, and the further commits to revert, that the machine has not been sent. */
function untold(project: Project, claim: Claim, work: Work): string[] {
  const items = itemsOf(work);
  return newsOf(items, tasksFor(project, items)).filter((news) => !claim.news.includes(news));
}

/** Whether the worker must see it again, even if it has completed it meanwhile. */
export function needsNewEdition(project: Project, claim: Claim, work: Work): boolean {
  return untold(project, claim, work).some((news) => !news.startsWith(PART));
}

/** Whether `lend` has something to do for work that is claimed already. It takes no lock. */
export function isOutOfDate(link: Link, workers: Worker[]): boolean {
  const differs = (worker: Worker): boolean => {
    const [[work], claim] = [currentWork(worker), claimOf(link, worker.name)];
    return (work && nameOf(work.path)) !== claim?.work || (work !== undefined && isUnseen(work));
  };
  return workers.some(differs) || link.claims.some((claim) => !workers.some(({ name }) => name === claim.worker));
}

/** `offered` has the mail that a worker may be given, and nothing for one that has not asked. */
export function lend(
  project: Project,
  link: Link<FromHome>,
  workers: Worker[],
  offered: (worker: Worker) => string[],
): void {
  for (const claim of link.claims) {
    const worker = workers.find(({ name }) => name === claim.worker);
    if (workOfClaim(worker, claim)) continue;
    endClaim(link, claim, true);
    spool(link, { kind: "drop", claim: claim.number, isHandedOn: claim.isHandedOn ?? false });
  }
  // A machine that asked before it had all our items may have meant otherwise since.
  const isAskFresh = link.pending.length === 0;
  for (const worker of workers) {
    const claim = claimOf(link, worker.name);
    const work =
      workOfClaim(worker, claim) ?? claimOnBehalf(project, worker, isAskFresh ? offered(worker) : [], BATCH_BYTES);
    // The mark goes only once the claim is on disk, so a crash in between has the work sent rather than forgotten.
    if (work && claim && untold(project, claim, work).length === 0) markSeen(work);
    else if (work) send(project, link, worker, work, claim);
  }
}

function send(project: Project, link: Link<FromHome>, worker: Worker, work: Work, former: Claim | undefined): void {
  const items = itemsOf(work);
  if (items.length === 0) throw new Error(`${work.path} cannot be read. Run: swarmforge doctor --fix`);
  const edition = !former || needsNewEdition(project, former, work) ? nextSeq(link) : former.edition;
  const item = { ...workItem(project, worker, work, items), claim: former?.number ?? edition, edition };
  const keys = keysOf(items, item);
  const claim = { worker: worker.name, number: item.claim, edition, work: nameOf(work.path), news: item.news };
  link.claims = [
    ...link.claims.filter((other) => other !== former),
    { ...former, ...claim, files: items.map(({ name }) => name), keys },
  ];
  spool(link, item);
}

function workItem(
  project: Project,
  worker: Worker,
  work: Work,
  items: Mail[],
): Omit<ItemOf<"work">, "claim" | "edition"> {
  const tasks = tasksFor(project, items);
  const all = items.flatMap(({ handoff }) => tasks?.of(handoff) ?? []);
  const own = [...new Map(all.map((task) => [task.id, task])).values()];
  const attempts = own.flatMap(allStretchesOf).filter(({ by = "" }) => roleOf(by) === worker.role.name);
  const commits = [...items.flatMap(({ handoff }) => commitOf(handoff) ?? []), ...attempts.map(({ commit }) => commit)];
  return {
    kind: "work",
    worker: worker.name,
    at: Date.now(),
    batch: work.isBatch ? nameOf(work.path) : undefined,
    files: items.map(({ name, handoff }) => ({ name, text: renderHandoff(handoff) })),
    news: newsOf(items, tasks),
    commits: [...new Set(commits)],
    records: own.filter((task) => tasks?.isRecorded(task)),
    cards: own
      .flatMap((task) => tasks?.cardOf(task) ?? [])
      .map((card) => ({ card, text: bestEffort(() => readCardText(project.root, card.name)) })),
  };
}
