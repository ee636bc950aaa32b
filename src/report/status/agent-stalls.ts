// The stalls that lie with an agent, or with the way to it.

import { statePath } from "../../project/layout.ts";
import { wakeSettingsOf } from "../../project/project.ts";
import { isPool } from "../../project/roles.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { CLAIM_GRACE_MS, isAbsence } from "../../protocol/wake.ts";
import { stateAgeMs } from "../../store/daemon-state.ts";
import { duration } from "../../text/duration.ts";
import { shellWord } from "../../text/wording.ts";
import type { LiveState, WorkerState } from "./live-state.ts";
import type { Stall } from "./stall.ts";
import { needsWake } from "./stall.ts";

const isServerWide = (obstacle: Obstacle | undefined): boolean =>
  obstacle?.code === "no-socket" || obstacle?.code === "no-server";

export function serverStalls({ project, workers }: LiveState): Stall[] {
  const cutOff = workers.filter(({ obstacle }) => isServerWide(obstacle));
  const obstacle = cutOff[0]?.obstacle;
  if (!obstacle) return [];
  const needy = cutOff.filter((own) => needsWake(own) || (own.facts.hasWork && own.agent?.state === "gone"));
  const who =
    needy.length > 0 ? `Cannot wake ${needy.map(({ worker }) => worker.name).join(", ")}` : "Nobody can be woken";
  const fix = [
    "Start the agents: swarmforge up",
    "Or name the server that has them: swarmforge init --tmux-socket PATH",
    ...(obstacle.code === "no-socket" ? ["Or do without tmux, and have agents run: swarmforge claim --wait"] : []),
  ];
  const idle = needy.length === 0 || obstacle.code === "no-socket";
  const path = statePath(project.root, "socket");
  const isDown = cutOff.some(({ launch }) => launch) && !cutOff.some(({ launch }) => launch?.isUp);
  const [why, fixes] = isDown ? ["swarmforge down has ended the agents", fix.slice(0, 1)] : [obstacle.text, fix];
  return [{ code: "tmux-missing", path, message: `${who}: ${why}.`, fix: fixes.join("\n"), idle }];
}

type OwnStall = Pick<Stall, "code" | "message" | "fix" | "idle" | "passing" | "last_lines">;

export function agentStall(state: LiveState, own: WorkerState): Stall | undefined {
  const stall = missingAgent(own) ?? stoppedAgent(state, own) ?? putOffWake(state, own);
  const path = (stall?.code === "work-stalled" && own.work[0]?.path) || own.worker.role.mailbox.folder("inbox/new");
  return stall && { path, ...stall };
}

const attach = ({ worker }: WorkerState): string => `swarmforge attach ${worker.name}`;
const isUnneeded = ({ facts }: WorkerState): boolean => !facts.hasMail && !facts.hasWork;

function missingAgent(own: WorkerState): OwnStall | undefined {
  const {
    worker: { name },
    obstacle,
    launch,
    agent,
  } = own;
  const fix = `swarmforge up ${name}`;
  if (launch?.gaveUp) {
    const message = `${name}'s agent keeps ending, so it is no longer restarted.`;
    return { code: "agent-missing", message, fix: `Put the cause right, then: ${fix}`, last_lines: launch.gaveUp };
  }
  if (!isAbsence(obstacle) && (agent?.state !== "gone" || obstacle !== undefined)) return undefined;
  const cause = obstacle ?? agent?.obstacle;
  const releasing = `\nOr give its work to another: swarmforge release --role ${name}`;
  const byHand =
    cause?.code === "other-project"
      ? "Give each project its own server: swarmforge init --tmux-socket PATH"
      : cause?.code === "bare-shell"
        ? `Start the agent again: ${attach(own)}\nOr, if that shell script is the agent, set wake.allowShell in .swarmforge/config.json.`
        : `Start the agent again, in a session named ${shellWord(own.worker.session)}.`;
  return {
    code: "agent-missing",
    message: `${name} has no agent: ${cause?.text}.`,
    fix: (launch ? fix : byHand) + (own.facts.hasWork && isPool(own.worker.role) ? releasing : ""),
    idle: isUnneeded(own),
  };
}

function stoppedAgent({ project, now }: LiveState, own: WorkerState): OwnStall | undefined {
  const {
    worker,
    agent,
    facts,
    work: [work],
    oldest,
    attending,
    lastLines: last_lines,
  } = own;
  const waitedMs = facts.hasWork || facts.blocked ? 0 : now - (oldest?.since ?? now);
  if (attending && waitedMs >= CLAIM_GRACE_MS) {
    const message = `${worker.name} is inside claim, but has left its mail lying for ${duration(waitedMs)}: that command is suspended.`;
    return { code: "claim-stuck", message, fix: "Resume or end that command, as with fg in the agent's shell." };
  }
  if (!agent) return undefined;
  const [ageMs, limitMs] = [stateAgeMs(agent, work, now), wakeSettingsOf(project, worker).idleMinutes * 60_000];
  const look = `See what it is doing: ${attach(own)}`;
  if (agent.state === "limited") {
    const message = `${worker.name} has met a usage limit or an API failure, and is woken until it goes on.`;
    return { code: "agent-limited", message, fix: look, idle: isUnneeded(own), last_lines };
  }
  if (agent.state === "busy" && Math.min(ageMs, waitedMs) >= limitMs) {
    const message = `${worker.name} has seemed busy for ${duration(ageMs)} with no work, while mail waits.`;
    return { code: "agent-busy", message, fix: look, last_lines };
  }
  const hasStopped = agent.state === "idle" && work && (ageMs >= limitMs || agent.remindedOf === work.path);
  if (!hasStopped || attending || facts.forwarded || facts.unseen) return undefined;
  const message = `${worker.name} is idle with unfinished work. It may be waiting for an answer.`;
  return {
    code: "work-stalled",
    message,
    fix: `${look}\nOr put the work back: swarmforge release --role ${worker.name}`,
    last_lines,
  };
}

const REMEDIES: Partial<Record<Obstacle["code"], string>> = {
  dialog: "Answer it",
  draft: "Send or clear that text",
  "no-input": "Bring it back to its prompt",
  "input-off": "Turn it on with tmux select-pane -e",
  "not-submitted": "Check wake.keys and wake.pauseMs against it",
};

function putOffWake({ report }: LiveState, own: WorkerState): OwnStall | undefined {
  const {
    worker: { name },
    agent,
    attending,
  } = own;
  const lastWake = report.wakes[name];
  // A dialog stops the agent whether or not we mean to wake it. A text that was not submitted shows only in the attempt.
  const isAsking = agent?.state === "asking" && !attending;
  const obstacle = isAsking
    ? agent.obstacle
    : (own.obstacle ?? (lastWake?.obstacle?.code === "not-submitted" ? lastWake.obstacle : undefined));
  if (!obstacle || isServerWide(obstacle) || obstacle.code === "busy" || obstacle.code === "starting") return undefined;
  if (!isAsking && !needsWake(own)) return undefined;
  const fix =
    obstacle.code === "typing"
      ? "Nothing; the wake follows 10 s after the last key."
      : `${REMEDIES[obstacle.code] ?? "Look at it"}: ${attach(own)}`;
  const message = isAsking
    ? `${name} is waiting for a person: ${obstacle.text}.`
    : `${name} cannot be woken: ${obstacle.text}.`;
  return {
    code: "wake-put-off",
    message,
    fix,
    idle: isUnneeded(own),
    passing: trueOrAbsent(obstacle.code === "typing"),
    ...(isAsking ? { last_lines: own.lastLines } : {}),
  };
}
