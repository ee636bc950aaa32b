import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { followsTasks } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { workerThatSent } from "../../project/roles.ts";
import { isApproved } from "../../protocol/fields.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { afterDelivery } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { instant } from "../../protocol/time.ts";
import { changeCards } from "../../store/board.ts";
import { takeSteps } from "../../store/journal/steps.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { setAside } from "../../store/mail/set-aside.ts";
import { voucherPath } from "../../store/mail/vouchers.ts";
import { withdrawalOf } from "../../store/mail/withdrawal.ts";
import { changeTasks } from "../../store/tasks.ts";
import { errorMessage, unlessMissing } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { discard, move, moveDurably, removeDurably, stage } from "../../system/fs/durable.ts";
import { folderOf } from "../../system/fs/paths.ts";
import type { Stillness } from "../../system/fs/stillness.ts";
import { type Delivery, destinationIn, Planner } from "./plan-delivery.ts";

export type Outcome = { path: string } & (
  | { kind: "delivered"; sender?: Worker; recipients: Role[]; newCopies: number; approved: boolean }
  | { kind: "held" | "withdrawn" | "already-delivered" }
  | { kind: "failed"; reason: string }
  /** A passing fault: the file stays in the outbox. */
  | { kind: "delayed"; reason: string }
  | { kind: "waiting"; ms: number }
);

interface Job extends Delivery {
  staged: string[];
}

/** Bounds the memory of one burst; the files beyond it wait for the next. */
const BURST_BYTES = 32 * 1024 * 1024;

/** Delivers, holds or fails each file. A fault in one never stops another. Call with the queue locked. */
export function deliverBurst(project: Project, offers: MailFile[], stillness: Stillness): Outcome[] {
  const planner = new Planner(project, stillness);
  const outcomes: Outcome[] = [];
  const jobs: Job[] = [];
  let bytes = 0;
  for (const offer of offers) {
    const { path, name } = offer;
    const { mailbox } = offer.place;
    try {
      const plan = bytes < BURST_BYTES ? planner.plan(offer) : { kind: "wait" as const, ms: 0 };
      if (plan.kind === "deliver") {
        jobs.push({ ...plan, staged: [] });
        bytes += plan.mail.stats.size * (plan.copies.length + 1);
      } else if (plan.kind === "wait") {
        outcomes.push({ kind: "waiting", path, ms: plan.ms });
      } else if (plan.kind === "gone") {
        // A name that is not UTF-8 is listed, but cannot be opened by what we make of it.
        if (name.includes("\ufffd"))
          outcomes.push({ kind: "delayed", path, reason: "its name is not UTF-8; rename it" });
      } else if (plan.kind === "hold") {
        if (plan.hasVoucher) disk.unlink(voucherPath(mailbox, name));
        moveDurably(path, destinationIn(plan.mail, statePath(project.root, "held")));
        outcomes.push({ kind: "held", path });
      } else if (plan.kind === "withdraw") {
        takeSteps(project.root, withdrawalOf([offer]).steps);
        outcomes.push({ kind: "withdrawn", path });
      } else if (plan.kind === "pruned") {
        removeDurably(path);
        outcomes.push({ kind: "already-delivered", path });
      } else if (plan.kind === "fail") {
        discard(voucherPath(mailbox, name));
        setAside(path, mailbox, "failed", plan.reason);
        outcomes.push({ kind: "failed", path, reason: plan.reason });
      }
    } catch (error) {
      outcomes.push({ kind: "delayed", path, reason: errorMessage(error) });
    }
  }
  return [...outcomes, ...carryOut(project, jobs, planner)];
}

/** Takes all the jobs through each phase in turn, so that a folder is synced once per phase, not once per file. */
function carryOut(project: Project, all: Job[], planner: Planner): Outcome[] {
  const outcomes: Outcome[] = [];
  let jobs = all;
  const phase = (work: (job: Job) => void): void => {
    jobs = jobs.filter((job) => {
      try {
        work(job);
        return true;
      } catch (error) {
        for (const temporary of job.staged) discard(temporary);
        outcomes.push({ kind: "delayed", path: job.mail.path, reason: errorMessage(error) });
        return false;
      }
    });
  };
  const syncPhase = (pathsOf: (job: Job) => string[]): void => {
    const synced = new Set<string>();
    phase((job) => {
      for (const path of pathsOf(job)) {
        if (!synced.has(path)) unlessMissing(() => disk.sync(path));
        synced.add(path);
      }
    });
  };
  const inboxesOf = (job: Job): string[] => [
    ...job.recipients.map((role) => role.mailbox.folder("inbox/new")),
    ...job.copies.map(({ path }) => folderOf(path)),
  ];

  phase((job) => {
    for (const { path, text, mode } of job.copies) job.staged.push(stage(folderOf(path), text, mode));
    if (job.hasVoucher) disk.unlink(voucherPath(job.mail.place.mailbox, job.mail.name));
  });
  // Before any copy shows, the voucher must be gone for good, and the original there for good: its writer may not have synced it.
  syncPhase(({ staged, mail: { path, place }, hasVoucher }) => [
    ...staged,
    ...(hasVoucher ? [] : [path]),
    place.mailbox.folder("first_offer"),
    place.folder,
  ]);
  phase(({ copies, staged }) => {
    for (const [index, { path }] of copies.entries()) disk.rename(staged[index] ?? "", path);
  });
  syncPhase(inboxesOf);

  let moves = jobs.flatMap(({ boardMove }) => boardMove ?? []);
  phase(({ boardMove }) => {
    if (!boardMove || moves.length === 0) return;
    moveTasks(project, moves, planner.tasks);
    moves = [];
  });
  phase(({ mail, sent }) => move(mail.path, destinationIn(mail, sent.folder)));
  syncPhase(({ mail, sent }) => [sent.folder, mail.place.folder]);

  for (const { sender, recipients, copies, mail } of jobs) {
    outcomes.push({
      kind: "delivered",
      path: mail.path,
      sender: sender && workerThatSent(sender, mail.handoff),
      recipients,
      newCopies: copies.length,
      approved: isApproved(mail.handoff),
    });
  }
  return outcomes;
}

/** The records come first: a card in `done` with no finishing leg would pass for one that a person had moved there. */
function moveTasks(project: Project, moves: NonNullable<Job["boardMove"]>[], tasks: Tasks): void {
  const changed = new Map<string, Task>();
  for (const { tasks: moving, leg, isLate } of followsTasks(project) ? moves : []) {
    for (const task of moving) {
      const before = changed.get(task.id) ?? task;
      const after = afterDelivery(before, leg, isLate);
      if (after !== before) changed.set(task.id, after);
    }
  }
  changeTasks(
    project.root,
    [...changed.values()].map((put) => ({ put })),
    tasks,
  );
  const updated = instant(Date.now());
  const edits = moves.flatMap(({ tasks: moving, lane }) =>
    moving.flatMap((task) => (lane && tasks.cardOf(task) ? { edit: task.id, set: { lane, updated } } : [])),
  );
  changeCards(project.root, edits);
}
