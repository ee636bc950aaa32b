import type { Project } from "../../project/project.ts";
import { header } from "../../protocol/handoff.ts";
import { stemOf } from "../../protocol/names.ts";
import { routeOf } from "../../protocol/routing.ts";
import { instant } from "../../protocol/time.ts";
import type { DaemonInfo, WakeRecord } from "../../store/daemon-state.ts";
import { describeAmbiguity } from "../../store/mail/inbox.ts";
import { type Mail, nameOf, readSoundMail } from "../../store/mail/mail.ts";
import { failedFiles, reasonFor } from "../../store/mail/set-aside.ts";
import { type LiveState, type RoleState, readLiveState } from "./live-state.ts";
import { findStalls, type Stall } from "./stalls.ts";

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
  last_wake?: WakeRecord;
  /** The code of its first stall. */
  blocked_by?: string;
}

export interface Status {
  root: string;
  at: string;
  moved_from?: string;
  profile: { name: string; reason: string };
  daemon: DaemonInfo;
  outbox: number;
  roles: RoleStatus[];
  held: MailSummary[];
  failed: (MailSummary & { reason: string; needs_edit: boolean })[];
  stalls: (Omit<Stall, "code"> & { code: string })[];
}

function summaryOf(path: string, mail: Mail | undefined): MailSummary {
  const [id, from, to, task, message] = (["id", "from", "to", "task", "message"] as const).map(
    (name) => mail && header(mail.handoff, name),
  );
  return { id: id ?? stemOf(nameOf(path)), path, from, to, subject: task ?? message };
}

const timeText = (at: number | undefined): string | undefined => (at === undefined ? undefined : instant(at));

function roleStatus({ report }: LiveState, state: RoleState, stalls: Status["stalls"]): RoleStatus {
  const { role, work, current, waiting, oldest, attending } = state;
  return {
    role: role.name,
    mode: role.mode,
    new: waiting,
    in_process: work.reduce((sum, { files }) => sum + files.length, 0),
    current: current && { ...summaryOf(current.mail.path, current.mail), since: timeText(current.since) },
    oldest_waiting_since: timeText(oldest?.since),
    in_claim: attending,
    last_wake: Object.hasOwn(report.wakes, role.name) ? report.wakes[role.name] : undefined,
    blocked_by: stalls.find((stall) => stall.role === role.name)?.code,
  };
}

export async function readStatus(project: Project): Promise<Status> {
  const state = await readLiveState(project);
  const jams = state.roles
    .filter(({ work }) => work.length > 1)
    .map(({ role, work }) => ({
      code: "several-in-process",
      role: role.name,
      path: role.mailbox.folder("inbox/in_process"),
      message: `${role.name} cannot claim or complete: ${describeAmbiguity(work)}`,
      fix: "swarmforge doctor --fix",
    }));
  const stalls = [...jams, ...findStalls(state)];
  return {
    root: project.root,
    at: instant(state.now),
    moved_from: project.movedFrom,
    profile: { name: project.profile.name, reason: project.profileReason },
    daemon: state.daemon,
    outbox: state.queued.length,
    roles: state.roles.map((role) => roleStatus(state, role, stalls)),
    held: state.held.map((mail) => summaryOf(mail.path, mail)),
    failed: failedFiles(project).map(({ path, mailbox }) => {
      const [mail] = readSoundMail([path]);
      const needs_edit = !mail || routeOf(mail.handoff, project.roles).fault !== undefined;
      return { ...summaryOf(path, mail), reason: reasonFor(path, mailbox), needs_edit };
    }),
    stalls,
  };
}
