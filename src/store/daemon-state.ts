import { statePath } from "../project/layout.ts";
import { parseInstant } from "../protocol/time.ts";
import type { AgentState, Obstacle, WakeCause } from "../protocol/wake.ts";
import { bestEffort } from "../system/failure.ts";
import { readText, statOf } from "../system/fs/read.ts";

export interface WakeRecord {
  at: string;
  cause: WakeCause;
  attempts: number;
  /** Absent if the wake reached the agent. */
  obstacle?: Obstacle;
}

/** What was last seen of a worker's agent. */
export interface AgentRecord {
  state: AgentState;
  since: string;
  /** The agent's process. Another one is another agent, which knows nothing of the work. */
  pid?: number;
  obstacle?: Obstacle;
  /** The work that it was woken for after sitting idle. */
  remindedOf?: string;
  /** An unknown program that has been seen at a prompt. Without that prompt it is in a turn, however quiet. */
  hasPrompted?: boolean;
  /** A wake of ours lies in its input. */
  hasUnsentWake?: boolean;
  /** It is lent, and gets the next mail that it may claim with no wake from here. */
  wantsWork?: true;
}

/** How long an agent has been in its state. With `work` that it got later, from then. */
export function stateAgeMs(agent: AgentRecord, work: { path: string } | undefined, now: number): number {
  const claimedAt = bestEffort(() => work && statOf(work.path)?.ctimeMs) ?? 0;
  return now - Math.max(parseInstant(agent.since) ?? now, claimedAt);
}

/** What was last heard from the machine at the other end of a link. */
export interface PeerRecord {
  invite: string;
  heardAt?: number;
  /** Since when its own oldest item has had no receipt, on our clock. */
  waitingSince?: number;
  trouble?: { message: string; fix: string; isPassing?: boolean };
  /** Those of its workers, as it words them. */
  stalls?: { code: string; worker?: string; message: string; fix: string; idle?: boolean; passing?: boolean }[];
}

export interface RelayReport {
  /** At home: the settings that the hub runs with, or why it does not run. */
  hub?: { settings: string; problem?: string };
  peers: Record<string, PeerRecord>;
}

/** What the daemon knows and the files do not show. Only ever a hint. */
export interface DaemonReport {
  /** By worker, as are `agents`. */
  wakes: Record<string, WakeRecord>;
  agents: Record<string, AgentRecord>;
  /** Passing faults, by path. */
  delays: Record<string, string>;
  /** What `alertCommand` has been run for, and still holds. */
  alerted: string[];
  /** Tells `up` whether this daemon has the environment and the binary that it has. */
  origin?: string;
  relay?: RelayReport;
}

export function readDaemonReport(root: string): DaemonReport {
  const report = bestEffort(() => JSON.parse(readText(statePath(root, "report")) ?? ""));
  // Without a prototype, so that a worker named `constructor` has no record either.
  const table = <T>(value: unknown): Record<string, T> => Object.assign(Object.create(null), value);
  return {
    wakes: table(report?.wakes),
    agents: table(report?.agents),
    delays: { ...report?.delays },
    alerted: Array.isArray(report?.alerted) ? report.alerted : [],
    origin: report?.origin,
    relay: report?.relay && { hub: report.relay.hub, peers: table(report.relay.peers) },
  };
}
