import { workerNamed } from "../../project/acting-worker.ts";
import type { Context } from "../../project/context.ts";
import { splitRecipients } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { stemOf } from "../../protocol/names.ts";
import type { Standing, TaskState } from "../../protocol/tasks/state.ts";
import { isDoneAndMerged } from "../../protocol/tasks/state.ts";
import { instant } from "../../protocol/time.ts";
import type { AgentState } from "../../protocol/wake.ts";
import { lastingFaultOf } from "../../queue/admin/retry.ts";
import type { DaemonInfo, WakeRecord } from "../../store/daemon-state.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { failedFiles, reasonFor } from "../../store/mail/set-aside.ts";
import { describeAmbiguity } from "../../store/mail/work.ts";
import { type LiveState, readLiveState, type WorkerState } from "./live-state.ts";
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

export interface RoleStatus {
  role: string;
  mode: string;
  new: number;
  in_process: number;
  current?: MailSummary & { since?: string };
  oldest_waiting_since?: string;
  in_claim: boolean;
  workers: { name: string; worktree: string; session: string; state: AgentState }[];
  last_wake?: WakeRecord;
  /** The code of its first stall. */
  blocked_by?: string;
}

export interface TaskStatus {
  name: string;
  role: string | null;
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
  outbox: number;
  roles: RoleStatus[];
  tasks: TaskStatus[];
  held: MailSummary[];
  failed: (MailSummary & { reason: string; needs_edit: boolean })[];
  stalls: (Omit<Stall, "code"> & { code: string })[];
}

function summaryOf({ path, name, handoff }: MailFile & { handoff?: Handoff }): MailSummary {
  const [id, from, to, task, message] = (["id", "from", "to", "task", "message"] as const).map(
    (field) => handoff && header(handoff, field),
  );
  return { id: id ?? stemOf(name), path, from, to, subject: task ?? message };
}

const timeText = (at: number | undefined): string | undefined => (at === undefined ? undefined : instant(at));

function roleStatus({ report }: LiveState, state: WorkerState, stalls: Status["stalls"]): RoleStatus {
  const { worker, work, current, waiting, oldest, attending } = state;
  const { role } = worker;
  return {
    role: role.name,
    mode: role.mode,
    new: waiting,
    in_process: work.reduce((sum, { files }) => sum + files.length, 0),
    current: current && { ...summaryOf(current.mail), since: timeText(current.since) },
    oldest_waiting_since: timeText(oldest?.since),
    in_claim: attending,
    workers: [
      { name: worker.name, worktree: worker.worktree, session: worker.session, state: state.agent?.state ?? "unknown" },
    ],
    last_wake: report.wakes[worker.name],
    blocked_by: stalls.find((stall) => stall.role === role.name)?.code,
  };
}

function taskStatuses(standings: Standing[]): TaskStatus[] {
  let open: Map<string, string> | undefined;
  const nameIfOpen = (id: string): string | [] => {
    open ??= new Map(standings.filter((own) => !isDoneAndMerged(own)).map(({ task }) => [task.id, task.name]));
    return open.get(id) ?? [];
  };
  return standings.map(({ task, role, state, unmerged }) => ({
    name: task.name,
    role: role ?? null,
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
  const role = only === undefined ? undefined : workerNamed(context.project, only).role;
  const status = await wholeStatus(context);
  return role ? narrowed(status, role.name) : status;
}

async function wholeStatus(context: Context): Promise<Status> {
  const { project } = context;
  const state = await readLiveState(context);
  const jams = state.workers
    .filter(({ work }) => work.length > 1)
    .map(({ worker, work }) => ({
      code: "several-in-process",
      role: worker.role.name,
      path: worker.mailbox.folder("inbox/in_process"),
      message: `${worker.name} cannot claim or complete: ${describeAmbiguity(work)}`,
      fix: "swarmforge doctor --fix",
    }));
  const blind = [...state.unreadable].map(([path, reason]) => ({
    code: "unreadable",
    role: state.workers.find(({ worker }) => path.startsWith(`${worker.mailbox.top}/`))?.worker.role.name,
    path,
    message: `Mail cannot be counted or moved: ${reason}`,
    fix: "swarmforge doctor",
  }));
  const ofMail = [...blind, ...jams, ...findStalls(state)];
  const report = await readTaskReport(context, state, true);
  return {
    root: project.root,
    at: instant(state.now),
    moved_from: project.movedFrom,
    profile: { name: project.profile.name, reason: project.profileReason },
    daemon: state.daemon,
    outbox: state.queued.length,
    roles: state.workers.map((worker) => roleStatus(state, worker, ofMail)),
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
