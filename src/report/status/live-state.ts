// What the queue holds now. Nothing here lists finished mail.

import { statePath } from "../../project/layout.ts";
import type { Project, Role } from "../../project/project.ts";
import { wakeSettings } from "../../protocol/formats/config-json.ts";
import { header } from "../../protocol/handoff.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Obstacle, RoleFacts } from "../../protocol/wake.ts";
import { hasForwarded, roleFacts } from "../../queue/work/progress.ts";
import { type DaemonInfo, type DaemonReport, daemonInfo, readDaemonReport } from "../../store/daemon-state.ts";
import { isAttending } from "../../store/locks.ts";
import { currentWork, type Work, waitingNames } from "../../store/mail/inbox.ts";
import { type Mail, readSoundMail } from "../../store/mail/mail.ts";
import { heldPaths, scanOutboxes } from "../../store/mail/outboxes.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, statOf } from "../../system/fs/read.ts";
import { isMidMerge } from "../../system/git/layout.ts";

export interface RoleState {
  role: Role;
  facts: RoleFacts;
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
  roles: RoleState[];
  queued: string[];
  held: Mail[];
}

function timeOf(mail: Mail | undefined, name: "enqueued_at" | "dequeued_at"): number | undefined {
  return mail && (parseInstant(header(mail.handoff, name)) ?? mail.stats.mtimeMs);
}

function oldestWaiting(role: Role, names: string[]): RoleState["oldest"] {
  if (names.length === 0) return undefined;
  // After the priority comes the stamp.
  const path = role.mailbox.file(
    "inbox/new",
    names.reduce((a, b) => (b.slice(3) < a.slice(3) ? b : a)),
  );
  const [mail] = readSoundMail([path]);
  const putBackAt = (["released_at", "rejected_at"] as const).map(
    (name) => parseInstant(mail && header(mail.handoff, name)) ?? 0,
  );
  const since = timeOf(mail, "enqueued_at") ?? bestEffort(() => statOf(path)?.mtimeMs);
  return { path, since: since && Math.max(since, ...putBackAt) };
}

/** A folder that cannot be read counts as empty here; `doctor` reports it. */
function roleState(project: Project, role: Role): RoleState {
  const work = bestEffort(() => currentWork(role)) ?? [];
  const names = bestEffort(() => waitingNames(role)) ?? [];
  const [mail] = readSoundMail(work[0]?.files.slice(0, 1) ?? []);
  const forwarded = (current: Work): boolean => bestEffort(() => hasForwarded(project, role, current)) ?? false;
  return {
    role,
    work,
    facts: roleFacts(project, role, work[0], names.length > 0, forwarded),
    current: mail && { mail, since: timeOf(mail, "dequeued_at") },
    waiting: names.length,
    oldest: oldestWaiting(role, names),
    attending: isAttending(project.root, role),
    midMerge: project.movedFrom === undefined && (bestEffort(() => isMidMerge(role.worktree)) ?? false),
  };
}

async function lookAtPanes(project: Project, states: RoleState[]): Promise<void> {
  const settingsOf = ({ role }: RoleState): ReturnType<typeof wakeSettings> =>
    wakeSettings(project.config, role.name, project.hasUpstreamScripts);
  const wakeable = states.filter((state) => settingsOf(state).enabled && !state.attending);
  // A copy's socket is the original's, and a project that never named one does without tmux.
  if (project.movedFrom !== undefined) return;
  if (!exists(statePath(project.root, "socket")) && !wakeable.some(({ facts }) => facts.hasMail)) return;
  const { lookAtPane, lookAtServer } = await import("../../agents/tmux/panes.ts");
  const server = await lookAtServer(project);
  await Promise.all(
    wakeable.map(async (state) => {
      state.obstacle = (await lookAtPane(server, state.role, settingsOf(state).allowShell)).obstacle;
    }),
  );
}

export async function readLiveState(project: Project): Promise<LiveState> {
  const daemon = await daemonInfo(project.root);
  const { wakes, delays } = readDaemonReport(project.root);
  const queued = scanOutboxes(project.mailboxes).offers.map(({ path }) => path);
  const held = readSoundMail(bestEffort(() => heldPaths(project)) ?? []);
  const roles = project.roles.map((role) => roleState(project, role));
  await lookAtPanes(project, roles);
  return {
    project,
    now: Date.now(),
    daemon,
    report: { wakes, delays: daemon.kind === "swarmforge" ? delays : {} },
    roles,
    queued,
    held,
  };
}
