import { basename, isAbsolute, resolve } from "@std/path";
import { statePath } from "../project/layout.ts";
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
