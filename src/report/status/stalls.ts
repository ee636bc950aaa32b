// Why mail is not moving, and what clears it. `status` and `doctor` both report exactly these.

import { statePath } from "../../project/layout.ts";
import { header } from "../../protocol/handoff.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import { parseInstant } from "../../protocol/time.ts";
import { withoutCompanions } from "../../queue/approval/holds.ts";
import { excessReturnOf } from "../../queue/approval/rule.ts";
import { STALE_HEARTBEAT_MS } from "../../store/daemon-info.ts";
import { lockPath } from "../../store/locks.ts";
import { handleOf } from "../../store/mail/lookup.ts";
import { pathsOf } from "../../store/mail/mail.ts";
import { markPath } from "../../store/mail/marks.ts";
import { describeAmbiguity } from "../../store/mail/work.ts";
import { isMailboxLost } from "../../store/shield.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort } from "../../system/failure.ts";
import { lockHolder } from "../../system/fs/lock-holder.ts";
import { exists, isDiskFull, lstatIfAny, statOf } from "../../system/fs/read.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { duration } from "../../text/duration.ts";
import { plural, shellWord } from "../../text/wording.ts";
import { agentStall, serverStalls } from "./agent-stalls.ts";
import type { LiveState, WorkerState } from "./live-state.ts";
import { machineStalls } from "./machine-stalls.ts";
import type { Stall } from "./stall.ts";
import { needsWake, whose } from "./stall.ts";

const OLD_MAIL_MS = 10 * 60_000;
/** Time enough for an agent to be woken, and to run its next command. */
const NEXT_STEP_MS = 60_000;

function isRecent(path: string, now: number, withinMs: number): boolean {
  return now - (bestEffort(() => statOf(path)?.mtimeMs) ?? 0) < withinMs;
}

export function findStalls(state: LiveState): Stall[] {
  const unclaimed = unclaimedStalls(state);
  return [
    ...state.workers.flatMap(jamStalls),
    ...lossStalls(state),
    ...daemonStalls(state),
    ...serverStalls(state),
    ...holdStalls(state),
    ...machineStalls(state),
    ...state.workers.flatMap((own) =>
      [...(own.worker.machine ? [] : [workStall(state, own), agentStall(state, own)]), unclaimed.get(own)].flatMap(
        (stall) => (stall ? { ...stall, ...whose(own.worker) } : []),
      ),
    ),
  ];
}

/** Mail that a whole pool could take is one stall, and only if a free worker leaves it or none of them is getting on. */
function unclaimedStalls(state: LiveState): Map<WorkerState, Stall> {
  const stalls = new Map<WorkerState, Stall>();
  for (const rivals of Map.groupBy(state.workers, ({ oldest }) => oldest?.path).values()) {
    const found = rivals.flatMap((own) => {
      const stall = unclaimedStall(state, own);
      return stall ? { own, stall } : [];
    });
    const ofFree = found.find(({ own, stall }) => !own.facts.hasWork && !own.facts.blocked && !stall.passing);
    const chosen =
      ofFree ?? (found.length === rivals.length ? (found.find(({ stall }) => stall.passing) ?? found[0]) : undefined);
    if (chosen) stalls.set(chosen.own, chosen.stall);
  }
  return stalls;
}

function jamStalls({ worker, work }: WorkerState): Stall[] {
  if (work.length <= 1) return [];
  const [path, fix] = [worker.mailbox.folder("inbox/in_process"), "swarmforge doctor --fix"];
  const message = `${worker.name} cannot claim or complete: ${describeAmbiguity(work)} It holds ${plural(work.length, "item")}.`;
  return [{ code: "several-in-process", ...whose(worker), path, message, fix }];
}

function lossStalls({ project }: LiveState): Stall[] {
  const lost = project.workers.filter((worker) => isMailboxLost(project, worker));
  return [...new Map(lost.map((worker) => [worker.mailbox, worker])).values()].map((worker) => ({
    code: "mailbox-lost",
    ...whose(worker),
    path: worker.mailbox.top,
    message: `The mailbox of ${worker.name} was deleted, with any mail that it had. What was sent to it is still in its senders' sent/ folders.`,
    fix: `${exists(`${worker.worktree}/.git`) ? "" : "swarmforge init && "}swarmforge doctor --fix`,
  }));
}

/** Far longer than a delivery takes, a file's wait for stillness included. */
const DELIVERY_MS = 10_000;
const LOOKED_AT = 50;

/** Told from the files, since a daemon that cannot write or is suspended cannot say so. */
function stuckMail({ project, queued, now }: LiveState): Stall[] {
  const ageOf = (path: string): number => now - (lstatIfAny(path)?.ctimeMs ?? now);
  const path = pathsOf(queued.slice(0, LOOKED_AT)).find((file) => ageOf(file) >= DELIVERY_MS);
  if (path === undefined) return [];
  const full = project.mailboxes.map(({ worktree }) => worktree).find(isDiskFull);
  const holder = lockHolder(lockPath(project.root, "queue"));
  const [cause, fix] = full
    ? [`the disk of ${full} is full`, "Free some space; the daemon tries again every second."]
    : holder
      ? [`the queue is locked by ${holder}`, "If that stays so, resume or end that process."]
      : [
          "the daemon does not take it",
          "See .swarmforge/daemon/handoffd.log, or: swarmforge stop && swarmforge daemon --detach",
        ];
  return [
    {
      code: "delivery-delayed",
      path,
      message: `Mail has been in an outbox for ${duration(ageOf(path))}: ${cause}.`,
      fix,
    },
  ];
}

function daemonStalls(state: LiveState): Stall[] {
  const { project, daemon, queued, workers, report } = state;
  const unclaimed = [...state.queues.values()].reduce((sum, names) => sum + names.length, 0);
  const waits = `${plural(queued.length, "handoff")} undelivered and ${unclaimed} unclaimed`;
  const idle = queued.length + unclaimed === 0 && !workers.some(needsWake);
  const path = statePath(project.root, "daemon");
  if (!daemon.running) {
    const fix =
      project.movedFrom === undefined
        ? "swarmforge daemon --detach"
        : "swarmforge doctor --fix && swarmforge daemon --detach";
    return idle ? [] : [{ code: "daemon-down", path, message: `No daemon is running, with ${waits}.`, fix }];
  }
  const delays = Object.entries(report.delays);
  if ((daemon.heartbeatAgeMs ?? 0) > STALE_HEARTBEAT_MS && !isDiskFull(project.root)) {
    const message = `The daemon (pid ${daemon.pid}) has shown no life for ${duration(daemon.heartbeatAgeMs ?? 0)}, with ${waits}.`;
    return [{ code: "heartbeat-stale", path, message, fix: "swarmforge stop && swarmforge daemon --detach", idle }];
  }
  // On a machine that has joined, a backlog waits in the outbox for as long as the home is away.
  if (delays.length === 0) return project.placement.joined ? [] : stuckMail(state);
  return delays.map(([subject, reason]) => ({
    code: "delivery-delayed",
    path: subject.startsWith("/") ? subject : path,
    message: `The daemon keeps failing on ${subject.replace(`${project.root}/`, "")}: ${reason}`,
    fix: "Put that right; the daemon tries again every second.",
  }));
}

function holdStalls({ project, held, now }: LiveState): Stall[] {
  const tasks = held.length > 0 ? bestEffort(() => readTasks(project.root)) : undefined;
  const decisions = withoutCompanions(project, held);
  const byTask = Map.groupBy(decisions, ({ handoff }) => header(handoff, "task"));
  return decisions.map((mail) => {
    const { handoff, path } = mail;
    const [task, from] = [header(handoff, "task"), header(handoff, "from")];
    const age = duration(Math.max(0, now - (parseInstant(header(handoff, "created_at")) ?? now)));
    const returns = tasks && excessReturnOf(handoff, project, tasks);
    const said = header(handoff, "message");
    const why = (returns ? ` It is the task's return number ${returns}.` : "") + (said ? ` "${said}"` : "");
    const id = task && /^[^-\d]/.test(task) && byTask.get(task)?.length === 1 ? shellWord(task) : handleOf(mail);
    return {
      code: "held-for-approval",
      role: from,
      worker: header(handoff, "sent_by"),
      task,
      path,
      message: `${task ?? "A handoff"} from ${from} to ${header(handoff, "to")} has been held for approval for ${age}.${why}`,
      fix: `swarmforge approve ${id}\nOr: swarmforge reject ${id} --comment TEXT`,
    };
  });
}

function workStall({ now }: LiveState, own: WorkerState): Stall | undefined {
  const {
    worker: { name: role, worktree },
    work: [work],
    facts,
    midMerge,
    attending,
    waiting,
    agent,
  } = own;
  const isPassing = (since: string, withinMs: number): true | undefined =>
    trueOrAbsent(agent?.state === "busy" || isRecent(since, now, withinMs));
  if (attending) return undefined;
  const path = work?.path ?? worktree;
  if (midMerge) {
    const fix = `Resolve it in ${shellWord(worktree)}, commit, then: swarmforge claim --role ${role}`;
    return {
      code: "merge-conflict",
      path,
      message: `${role} has a merge conflict in its worktree.`,
      fix,
      idle: !work && waiting === 0,
      passing: isPassing(`${gitFolderOf(worktree)}/MERGE_HEAD`, OLD_MAIL_MS),
    };
  }
  if (work && facts.unseen) {
    const message = `${role} holds work that it has not been shown: it was sent back or cancelled, or its claim did not finish.`;
    const passing = isPassing(markPath(work, "unseen"), NEXT_STEP_MS);
    return { code: "work-unseen", path, message, fix: "Have the agent run: swarmforge claim", passing };
  }
  if (!work || !facts.forwarded) return undefined;
  const message = `${role} has forwarded its work but not completed it${waiting > 0 ? `, and ${plural(waiting, "handoff")} cannot start` : ""}.`;
  return {
    code: "forwarded-not-completed",
    path,
    message,
    fix: `swarmforge complete --role ${role}`,
    idle: waiting === 0,
    passing: isPassing(markPath(work, "onward"), NEXT_STEP_MS),
  };
}

function unclaimedStall({ now, daemon, report }: LiveState, state: WorkerState): Stall | undefined {
  const {
    worker: { name: role, machine },
    oldest,
    waiting,
    facts,
    obstacle,
    current,
  } = state;
  const wake = report.wakes[role];
  // Its turn will end; if that takes too long, the stall is the agent's.
  if (state.agent?.state === "busy") return undefined;
  const isIgnored =
    daemon.running &&
    needsWake(state) &&
    !obstacle &&
    (wake?.attempts ?? 0) > 1 &&
    (parseInstant(wake?.at) ?? 0) > (oldest?.since ?? now);
  if (!oldest?.since || (now - oldest.since < OLD_MAIL_MS && !isIgnored)) return undefined;
  const claim = `Have the agent run: swarmforge claim`;
  const [why, fix] = facts.hasWork
    ? [
        `it has held other work for ${duration(Math.max(0, now - (current?.since ?? now)))}`,
        `If the agent is stuck: swarmforge release --role ${role}`,
      ]
    : facts.blocked
      ? ["its own handoff is held for approval", "swarmforge approvals"]
      : !daemon.running
        ? ["no daemon runs to wake it", "swarmforge daemon --detach"]
        : machine
          ? [`its machine has not asked for work`, `On ${machine}: swarmforge status`]
          : [
              obstacle
                ? `its wakes are put off, as ${obstacle.text}`
                : `it has not answered ${plural(wake?.attempts ?? 0, "wake")}`,
              claim,
            ];
  const message = `${role} has ${plural(waiting, "unclaimed handoff")}, the oldest for ${duration(Math.max(0, now - oldest.since))}: ${why}.`;
  // A long queue is old at its far end, however fast its worker goes through it.
  const { mailbox } = state.worker;
  const isMoving = facts.hasWork
    ? now - (current?.since ?? 0) < OLD_MAIL_MS
    : exists(mailbox.folder("inbox/marks")) && isRecent(mailbox.folder("inbox/in_process"), now, NEXT_STEP_MS);
  return { code: "mail-unclaimed", path: oldest.path, message, fix, passing: trueOrAbsent(isMoving && !isIgnored) };
}
