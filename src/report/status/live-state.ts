// What the queue holds now. Nothing here lists finished mail.

import type { Sighting } from "../../agents/watch.ts";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { wakeSettingsOf } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { isPool, isRootWorker } from "../../project/roles.ts";
import { PUT_BACK_STAMPS } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Obstacle, WorkFacts } from "../../protocol/wake.ts";
import { NO_SOCKET } from "../../protocol/wake.ts";
import { coveredWorkers } from "../../queue/pool/away.ts";
import { hasForwarded, workFacts } from "../../queue/work/progress.ts";
import type { DaemonInfo } from "../../store/daemon-info.ts";
import { daemonInfo, STALE_HEARTBEAT_MS } from "../../store/daemon-info.ts";
import type { AgentRecord, DaemonReport } from "../../store/daemon-state.ts";
import { readDaemonReport } from "../../store/daemon-state.ts";
import type { LaunchRecord } from "../../store/desk.ts";
import { Desk } from "../../store/desk.ts";
import { isAttending } from "../../store/locks.ts";
import { keeperOf, waitingNames } from "../../store/mail/inbox.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { fileIn, type Mail, readSoundMail } from "../../store/mail/mail.ts";
import { heldFiles, scanOutboxes } from "../../store/mail/outboxes.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork } from "../../store/mail/work.ts";
import { bestEffort, errorMessage } from "../../system/failure.ts";
import { exists, statOf } from "../../system/fs/read.ts";
import { isMidMerge } from "../../system/git/layout.ts";
import { lastLines } from "../../text/lines.ts";
import type { MachineState } from "./machines.ts";
import { machineStates } from "./machines.ts";

export interface WorkerState {
  worker: Worker;
  facts: WorkFacts;
  work: Work[];
  /** The first item of its current work, and since when it has held it. */
  current?: { mail: Mail; since?: number };
  /** The mail that it could claim. While it is away and others of its pool are not, none counts. */
  waiting: number;
  oldest?: { path: string; since?: number };
  /** It is inside `claim`. */
  attending: boolean;
  midMerge: boolean;
  agent?: AgentRecord;
  /** What would stop a wake now. Absent too where waking is off. */
  obstacle?: Obstacle;
  /** What `up` last did for it. */
  launch?: LaunchRecord;
  /** The end of its pane, where that was looked at. */
  lastLines: string[];
}

export interface LiveState {
  project: Project;
  now: number;
  daemon: DaemonInfo;
  report: DaemonReport;
  workers: WorkerState[];
  /** The names of each role's unclaimed mail. */
  queues: Map<Role, string[]>;
  queued: MailFile[];
  held: Mail[];
  machines: MachineState[];
  /** Why a folder could not be listed, by its path. It counts as empty in all the rest. */
  unreadable: Map<string, string>;
}

function listed<T>(unreadable: LiveState["unreadable"], folder: string, list: () => T[]): T[] {
  try {
    return list();
  } catch (error) {
    unreadable.set(folder, errorMessage(error));
    return [];
  }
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
  const putBackAt = PUT_BACK_STAMPS.map((name) => parseInstant(mail && header(mail.handoff, name)) ?? 0);
  const since = timeOf(mail, "enqueued_at") ?? bestEffort(() => statOf(path)?.mtimeMs);
  return { path, since: since && Math.max(since, ...putBackAt) };
}

interface Claimable {
  names: string[];
  oldest?: WorkerState["oldest"];
}

/** What each worker of a role could claim, in one pass over its queue. */
function claimableIn(role: Role, names: string[]): (worker: Worker) => Claimable {
  const byKeeper = isPool(role) ? Map.groupBy(names, (name) => keeperOf(role, name)) : new Map([[undefined, names]]);
  const open = byKeeper.get(undefined) ?? [];
  const shared = { names: open, oldest: oldestWaiting(role, open) };
  return (worker) => {
    const own = [...byKeeper].find(([keeper]) => keeper === worker)?.[1];
    return own ? { names: [...open, ...own], oldest: oldestWaiting(role, [...open, ...own]) } : shared;
  };
}

/** Its colleagues cover for a worker that is away, but only the one in the root can merge finished work there. */
function indispensable(worker: Worker, waiting: string[]): Claimable {
  const names = isRootWorker(worker) ? waiting.filter((name) => keeperOf(worker.role, name) === worker) : [];
  return { names, oldest: oldestWaiting(worker.role, names) };
}

function workerState(
  project: Project,
  worker: Worker,
  agent: AgentRecord | undefined,
  { names, oldest }: Claimable,
  unreadable: LiveState["unreadable"],
): WorkerState {
  const attending = isAttending(project.root, worker);
  const launch = bestEffort(() => Desk.of(project.root, worker.name).launch(project.root));
  const work = listed(unreadable, worker.mailbox.folder("inbox/in_process"), () => currentWork(worker));
  const [mail] = readSoundMail(work[0]?.files.slice(0, 1) ?? []);
  const forwarded = (current: Work): boolean => bestEffort(() => hasForwarded(project, worker, current)) ?? false;
  return {
    worker,
    work,
    facts: workFacts(project, worker, work[0], names.length > 0, forwarded),
    current: mail && { mail, since: timeOf(mail, "dequeued_at") },
    waiting: names.length,
    oldest,
    attending,
    agent,
    obstacle: wakeSettingsOf(project, worker).enabled && !attending ? agent?.obstacle : undefined,
    launch,
    lastLines: launch?.gaveUp ?? [],
    midMerge: project.movedFrom === undefined && (bestEffort(() => isMidMerge(worker.worktree)) ?? false),
  };
}

export function liveStateOf(project: Project, daemon: DaemonInfo, report: DaemonReport): LiveState {
  const unreadable = new Map<string, string>();
  const list = (role: Role): string[] => listed(unreadable, role.mailbox.folder("inbox/new"), () => waitingNames(role));
  const queues = new Map(project.roles.map((role) => [role, list(role)]));
  const covered = coveredWorkers(project, report.agents);
  const workers = [...queues].flatMap(([role, names]) => {
    const claimableBy = claimableIn(role, names);
    const own = project.placement.joined ? role.workers.filter(({ machine }) => !machine) : role.workers;
    return own.map((worker) =>
      workerState(
        project,
        worker,
        report.agents[worker.name],
        covered.includes(worker) ? indispensable(worker, names) : claimableBy(worker),
        unreadable,
      ),
    );
  });
  return {
    queues,
    unreadable,
    project,
    daemon,
    report,
    queued: scanOutboxes(project.mailboxes).offers,
    held: readSoundMail(listed(unreadable, project.mailbox.folder("pending_approval"), () => heldFiles(project))),
    workers,
    machines: machineStates(project, daemon, report),
    now: Date.now(),
  };
}

const SHOWN_LINES = 6;

/** Looks for itself, and takes from the daemon's records only how long each state has lasted. */
async function lookAtAgents(
  context: Context,
  daemon: DaemonInfo,
  recorded: DaemonReport["agents"],
): Promise<Sighting[]> {
  const { project } = context;
  const { AgentWatch } = await import("../../agents/watch.ts");
  const sightings = await new AgentWatch(Object.assign(Object.create(null), recorded), false).look(
    context,
    project.workers,
  );
  // From inside an agent's sandbox tmux is out of reach, while the daemon outside it sees the panes well.
  const isDaemonFresh = daemon.kind === "swarmforge" && (daemon.heartbeatAgeMs ?? 0) < STALE_HEARTBEAT_MS;
  return sightings.map((sighting) => {
    const [{ worker, record }, known] = [sighting, recorded[sighting.worker.name]];
    const isBlind = record.obstacle?.code === "no-server" && record.state === "unknown";
    return isBlind && isDaemonFresh && known ? { worker, record: known } : sighting;
  });
}

export async function readLiveState(context: Context): Promise<LiveState> {
  const { project } = context;
  const daemon = await daemonInfo(project.root);
  const recorded = readDaemonReport(project.root);
  const report = {
    ...recorded,
    agents: Object.create(null),
    delays: daemon.kind === "swarmforge" ? recorded.delays : {},
  };
  // A copy's socket is the original's, and a project that never named one does without tmux.
  const usesTmux = project.movedFrom === undefined && exists(statePath(project.root, "socket"));
  const sightings = usesTmux ? await lookAtAgents(context, daemon, recorded.agents) : [];
  for (const { worker, record } of sightings) report.agents[worker.name] = record;
  for (const { name, machine } of project.workers)
    if (machine) report.agents[name] = daemon.running ? recorded.agents[name] : undefined;
  const state = liveStateOf(project, daemon, report);
  for (const [index, own] of state.workers.entries()) {
    const lines = sightings[index]?.target?.screen.lines;
    if (lines)
      own.lastLines = lastLines(
        lines.filter((line) => /[\p{L}\p{N}]/u.test(line)),
        SHOWN_LINES,
      );
    const needsSocket = own.facts.hasMail && wakeSettingsOf(project, own.worker).enabled && !own.attending;
    if (!usesTmux && project.movedFrom === undefined && needsSocket) own.obstacle = NO_SOCKET;
  }
  return state;
}
