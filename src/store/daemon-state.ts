import { basename, isAbsolute, resolve } from "@std/path";
import { statePath } from "../project/layout.ts";
import { parseInstant } from "../protocol/time.ts";
import type { AgentState, Obstacle, WakeCause } from "../protocol/wake.ts";
import { bestEffort } from "../system/failure.ts";
import { readText, realPath, statOf } from "../system/fs/read.ts";
import { isOurDaemonRunning, lockPath } from "./locks.ts";

export const STALE_HEARTBEAT_MS = 15_000;

export interface DaemonInfo {
  running: boolean;
  kind?: "swarmforge" | "upstream";
  pid?: number;
  heartbeatAgeMs?: number;
}

export function pidIn(path: string): number | undefined {
  const text = bestEffort(() => readText(path))?.trim() ?? "";
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;
}

/** The pid of upstream's daemon, if one is serving this very project. A pid file alone proves nothing. */
export async function upstreamDaemonPid(root: string): Promise<number | undefined> {
  const pid = pidIn(statePath(root, "pid"));
  if (pid === undefined || pid === process.pid) return undefined;
  const program = await (await import("../system/processes.ts")).runningProgram(pid);
  const [, script = "", given] = /^(.*?\bhandoffd\.bb) +(.+)$/.exec(program?.line ?? "") ?? [];
  if (given === undefined || basename(script).split(" ").at(-1) !== "handoffd.bb") return undefined;
  // Where the system does not tell a process's folder, a relative root is taken on the pid file's word.
  const folder = isAbsolute(given) ? given : program?.cwd && resolve(program.cwd, given);
  return !folder || realPath(folder) === root ? pid : undefined;
}

export async function daemonInfo(root: string): Promise<DaemonInfo> {
  if (isOurDaemonRunning(root)) {
    const beat = statOf(statePath(root, "heartbeat"))?.mtimeMs;
    const heartbeatAgeMs = beat && Math.max(0, Math.round(Date.now() - beat));
    return { running: true, kind: "swarmforge", pid: pidIn(lockPath(root, "daemon")), heartbeatAgeMs };
  }
  const pid = await upstreamDaemonPid(root);
  return pid === undefined ? { running: false } : { running: true, kind: "upstream", pid };
}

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
