import { roleNamed } from "../../project/acting-worker.ts";
import type { Context } from "../../project/context.ts";
import type { Role } from "../../project/roles.ts";
import { isPool } from "../../project/roles.ts";
import { splitRecipients } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { stemOf } from "../../protocol/names.ts";
import type { Standing, TaskState } from "../../protocol/tasks/state.ts";
import { isDoneAndMerged } from "../../protocol/tasks/state.ts";
import { instant } from "../../protocol/time.ts";
import type { AgentState } from "../../protocol/wake.ts";
import { lastingFaultOf } from "../../queue/admin/retry.ts";
import type { DaemonInfo } from "../../store/daemon-info.ts";
import type { WakeRecord } from "../../store/daemon-state.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { failedFiles, reasonFor } from "../../store/mail/set-aside.ts";
import { compareText } from "../../text/wording.ts";
import { type LiveState, readLiveState, type WorkerState } from "./live-state.ts";
import type { MachineState } from "./machines.ts";
import type { Stall } from "./stall.ts";
import { needsPerson } from "./stall.ts";
import { findStalls } from "./stalls.ts";
import { readTaskReport } from "./task-state.ts";

export interface MailSummary {
  id: string;
  path: string;
  from?: string;
  to?: string;
  /** The task, or a note's message. */
  subject?: string;
}

interface Activity {
  in_process: number;
  current?: MailSummary & { since?: string };
  in_claim: boolean;
  last_wake?: WakeRecord;
  /** The code of the first stall that stops it. */
  blocked_by?: string;
}

/** Only a worker of a pool has an activity of its own. */
export interface WorkerStatus extends Partial<Activity> {
  name: string;
  worktree: string;
  session: string;
  state: AgentState;
  /** Where it is lent. */
  machine?: string;
}

/** At home each invited machine; on one of those, the home. */
export interface MachineSummary {
  name: string;
  workers: string[];
  last_heard: string | null;
  /** When the oldest item that has no receipt was sent. */
  unreceipted_since: string | null;
}

/** A pool's activity is that of its workers together, or of the first that has any. */
export interface RoleStatus extends Activity {
  role: string;
  mode: string;
  new: number;
  oldest_waiting_since?: string;
  workers: WorkerStatus[];
}

export interface TaskStatus {
  name: string;
  role: string | null;
  worker?: string;
  state: TaskState;
  /** The tasks that it still waits for. */
  after?: string[];
  /** It is done, and has yet to reach the root's branch. */
  merged?: false;
}

export interface Status {
  root: string;
  at: string;
  moved_from?: string;
  profile: { name: string; reason: string };
  daemon: DaemonInfo;
  /** Which one this is, unless it is the home. */
  machine?: string;
  machines?: MachineSummary[];
  outbox: number;
  roles: RoleStatus[];
  tasks: TaskStatus[];
  held: MailSummary[];
  failed: (MailSummary & { reason: string; needs_edit: boolean })[];
  stalls: Stall[];
}

function summaryOf({ path, name, handoff }: MailFile & { handoff?: Handoff }): MailSummary {
  const [id, from, to, task, message] = (["id", "from", "to", "task", "message"] as const).map(
    (field) => handoff && header(handoff, field),
  );
  return { id: id ?? stemOf(name), path, from, to, subject: task ?? message };
}

const timeText = (at: number | undefined): string | undefined => (at === undefined ? undefined : instant(at));

interface Findings {
  stalls: Stall[];
  /** The tasks that are in some worker's hands. */
  working: Standing[];
}

function currentOf({ worker, current }: WorkerState, working: Standing[]): Activity["current"] {
  if (!current) return undefined;
  const summary = summaryOf(current.mail);
  // A batch's first handoff may name a task that has since been returned.
  const names = working.flatMap((own) => ((own.worker ?? own.role) === worker.name ? own.task.name : []));
  const subject = names.includes(summary.subject ?? "") ? summary.subject : (names[0] ?? summary.subject);
  return { ...summary, subject, since: timeText(current.since) };
}

function activityOf({ report }: LiveState, own: WorkerState[], { stalls, working }: Findings): Activity {
  const holder = own.find((state) => state.current);
  // A hold stops its sender only where the profile makes claims wait for it.
  const blocks = ({ code, role, worker: named }: Stall): boolean =>
    own.some(
      ({ worker, facts }) =>
        worker.role.name === role &&
        (named ?? worker.name) === worker.name &&
        (code !== "held-for-approval" || facts.blocked),
    );
  return {
    in_process: own.flatMap(({ work }) => work).reduce((sum, { files }) => sum + files.length, 0),
    current: holder && currentOf(holder, working),
    in_claim: own.some(({ attending }) => attending),
    last_wake: own.flatMap(({ worker }) => report.wakes[worker.name] ?? []).sort((a, b) => compareText(b.at, a.at))[0],
    blocked_by: stalls.find(blocks)?.code,
  };
}

function roleStatus(live: LiveState, role: Role, own: WorkerState[], findings: Findings): RoleStatus {
  const since = Math.min(...own.flatMap(({ oldest }) => oldest?.since ?? []));
  return {
    role: role.name,
    mode: role.mode,
    new: live.queues.get(role)?.length ?? 0,
    oldest_waiting_since: timeText(Number.isFinite(since) ? since : undefined),
    ...activityOf(live, own, findings),
    workers: own.map((state) => {
      const { name, worktree, session, machine } = state.worker;
      return {
        name,
        worktree,
        session,
        state: state.agent?.state ?? "unknown",
        machine,
        ...(isPool(role) && activityOf(live, [state], findings)),
      };
    }),
  };
}

function machineSummary({ name, workers, heardAt, unreceiptedSince }: MachineState): MachineSummary {
  return {
    name,
    workers,
    last_heard: timeText(heardAt) ?? null,
    unreceipted_since: timeText(unreceiptedSince) ?? null,
  };
}

function taskStatuses(standings: Standing[]): TaskStatus[] {
  let open: Map<string, string> | undefined;
  const nameIfOpen = (id: string): string | [] => {
    open ??= new Map(standings.filter((own) => !isDoneAndMerged(own)).map(({ task }) => [task.id, task.name]));
    return open.get(id) ?? [];
  };
  return standings.map(({ task, role, worker, state, unmerged }) => ({
    name: task.name,
    role: role ?? null,
    worker,
    state,
    after: task.waits?.after.flatMap(nameIfOpen),
    merged: unmerged && false,
  }));
}

/** Whether something will not move until a person acts. */
export function isStalled({ stalls, failed }: Status): boolean {
  return failed.length > 0 || stalls.some(needsPerson);
}

/** What concerns one role, or the whole project. */
function narrowed(status: Status, name: string): Status {
  const isOwn = ({ from, to = "" }: MailSummary): boolean => from === name || splitRecipients(to).includes(name);
  return {
    ...status,
    roles: status.roles.filter(({ role }) => role === name),
    tasks: status.tasks.filter(({ role }) => role === name),
    held: status.held.filter(isOwn),
    failed: status.failed.filter(isOwn),
    stalls: status.stalls.filter(({ role = name }) => role === name),
  };
}

export async function readStatus(context: Context, only?: string): Promise<Status> {
  const role = only === undefined ? undefined : roleNamed(context.project, only);
  const status = await wholeStatus(context);
  return role ? narrowed(status, role.name) : status;
}

async function wholeStatus(context: Context): Promise<Status> {
  const { project } = context;
  const state = await readLiveState(context);
  const blind = [...state.unreadable].map(
    ([path, reason]): Stall => ({
      code: "unreadable",
      role: state.workers.find(({ worker }) => path.startsWith(`${worker.mailbox.top}/`))?.worker.role.name,
      path,
      message: `Mail cannot be counted or moved: ${reason}`,
      fix: "swarmforge doctor",
    }),
  );
  const ofMail = [...blind, ...findStalls(state)];
  const report = await readTaskReport(context, state, true);
  const working = report.standings.filter((standing) => standing.state === "working");
  return {
    root: project.root,
    at: instant(state.now),
    moved_from: project.movedFrom,
    profile: { name: project.profile.name, reason: project.profileReason },
    daemon: state.daemon,
    machine: project.placement.joined?.name,
    machines: state.machines.length > 0 ? state.machines.map(machineSummary) : undefined,
    outbox: state.queued.length,
    roles: [...Map.groupBy(state.workers, ({ worker }) => worker.role)].map(([role, own]) =>
      roleStatus(state, role, own, { stalls: ofMail, working }),
    ),
    tasks: taskStatuses(report.standings),
    held: state.held.map(summaryOf),
    failed: failedFiles(project).map((file) => {
      const [mail] = readSoundMail([file]);
      const needs_edit = !mail || lastingFaultOf(project, mail) !== undefined;
      return { ...summaryOf(mail ?? file), reason: reasonFor(file), needs_edit };
    }),
    stalls: [...ofMail, ...report.stalls],
  };
}
