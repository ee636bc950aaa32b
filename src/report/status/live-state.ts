// What the queue holds now. Nothing here lists finished mail.

import { wakeSettingsOf } from "../../agents/adapter.ts";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { header } from "../../protocol/handoff.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Obstacle, WorkFacts } from "../../protocol/wake.ts";
import { hasForwarded, workFacts } from "../../queue/work/progress.ts";
import { type DaemonInfo, type DaemonReport, daemonInfo, readDaemonReport } from "../../store/daemon-state.ts";
import { isAttending } from "../../store/locks.ts";
import { waitingNames } from "../../store/mail/inbox.ts";
import { fileIn, type Mail, readSoundMail } from "../../store/mail/mail.ts";
import { heldFiles, scanOutboxes } from "../../store/mail/outboxes.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork } from "../../store/mail/work.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, statOf } from "../../system/fs/read.ts";
import { isMidMerge } from "../../system/git/layout.ts";

export interface WorkerState {
  worker: Worker;
  facts: WorkFacts;
  work: Work[];
  /** The first item of its current work, and since when it has held it. */
  current?: { mail: Mail; since?: number };
  waiting: number;
  oldest?: { path: string; since?: number };
  /** It is inside `claim`. */
  attending: boolean;
  midMerge: boolean;
  /** What would stop a wake now. Absent too where waking is off. */
  obstacle?: Obstacle;
}

export interface LiveState {
  project: Project;
  now: number;
  daemon: DaemonInfo;
  report: DaemonReport;
  workers: WorkerState[];
  queued: string[];
  held: Mail[];
}

function timeOf(mail: Mail | undefined, name: "enqueued_at" | "dequeued_at"): number | undefined {
  return mail && (parseInstant(header(mail.handoff, name)) ?? mail.stats.mtimeMs);
}

function oldestWaiting(role: Role, names: string[]): WorkerState["oldest"] {
  if (names.length === 0) return undefined;
  // After the priority comes the stamp.
  const file = fileIn(
    role.mailbox.place("inbox/new"),
    names.reduce((a, b) => (b.slice(3) < a.slice(3) ? b : a)),
  );
  const [{ path }, [mail]] = [file, readSoundMail([file])];
  const putBackAt = (["released_at", "rejected_at"] as const).map(
    (name) => parseInstant(mail && header(mail.handoff, name)) ?? 0,
  );
  const since = timeOf(mail, "enqueued_at") ?? bestEffort(() => statOf(path)?.mtimeMs);
  return { path, since: since && Math.max(since, ...putBackAt) };
}

/** A folder that cannot be read counts as empty here; `doctor` reports it. */
function workerState(project: Project, worker: Worker): WorkerState {
  const { role } = worker;
  const work = bestEffort(() => currentWork(worker)) ?? [];
  const names = bestEffort(() => waitingNames(role)) ?? [];
  const [mail] = readSoundMail(work[0]?.files.slice(0, 1) ?? []);
  const forwarded = (current: Work): boolean => bestEffort(() => hasForwarded(project, worker, current)) ?? false;
  return {
    worker,
    work,
    facts: workFacts(project, worker, work[0], names.length > 0, forwarded),
    current: mail && { mail, since: timeOf(mail, "dequeued_at") },
    waiting: names.length,
    oldest: oldestWaiting(role, names),
    attending: isAttending(project.root, worker),
    midMerge: project.movedFrom === undefined && (bestEffort(() => isMidMerge(worker.worktree)) ?? false),
  };
}

async function lookAtAgents(context: Context, states: WorkerState[]): Promise<void> {
  const { project } = context;
  const wakeable = states.filter(({ worker, attending }) => wakeSettingsOf(project, worker).enabled && !attending);
  // A copy's socket is the original's, and a project that never named one does without tmux.
  if (project.movedFrom !== undefined) return;
  if (!exists(statePath(project.root, "socket")) && !wakeable.some(({ facts }) => facts.hasMail)) return;
  const adapter = (await import("../../agents/adapters.ts")).adapterFor(context);
  await Promise.all(
    wakeable.map(async (state) => {
      state.obstacle = await adapter.obstacleFor(state.worker);
    }),
  );
}

export async function readLiveState(context: Context): Promise<LiveState> {
  const { project } = context;
  const daemon = await daemonInfo(project.root);
  const { wakes, delays } = readDaemonReport(project.root);
  const queued = scanOutboxes(project.mailboxes).offers.map(({ path }) => path);
  const held = readSoundMail(bestEffort(() => heldFiles(project)) ?? []);
  const workers = project.workers.map((worker) => workerState(project, worker));
  await lookAtAgents(context, workers);
  return {
    project,
    now: Date.now(),
    daemon,
    report: { wakes, delays: daemon.kind === "swarmforge" ? delays : {} },
    workers,
    queued,
    held,
  };
}
