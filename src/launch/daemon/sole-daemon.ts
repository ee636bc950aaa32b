import { ftruncateSync, writeSync } from "node:fs";
import { daemonInfo, upstreamDaemonPid } from "../../store/daemon-info.ts";
import { lockPath } from "../../store/locks.ts";
import { errorCode, Failure } from "../../system/failure.ts";
import type { Lock } from "../../system/fs/lock.ts";
import { lock } from "../../system/fs/lock.ts";

/** Long enough to outlast another command's look at the lock, and a new daemon's writing of its pid. */
const PATIENCE_MS = 100;

export async function refuseUpstreamDaemon(root: string): Promise<void> {
  const pid = await upstreamDaemonPid(root);
  if (pid === undefined) return;
  const message = `Upstream's daemon is already running for ${root} (pid ${pid}), and two would deliver twice. First run: swarmforge stop`;
  throw new Failure("environment", "daemon-running", message, { pid });
}

export async function alreadyRunning(root: string): Promise<Failure> {
  const { pid } = await daemonInfo(root);
  const message = `A daemon is already running for ${root} (pid ${pid ?? "unknown"}). To replace it, first run: swarmforge stop`;
  return new Failure("environment", "daemon-running", message, { pid });
}

/** The lock file names its holder. Unlike the pid file, nobody else writes it. */
export async function tryDaemonLock(root: string): Promise<Lock | undefined> {
  try {
    const taken = await lock(lockPath(root, "daemon"), "exclusive", { patienceMs: PATIENCE_MS });
    ftruncateSync(taken.fd, writeSync(taken.fd, `${process.pid}\n`, 0));
    return taken;
  } catch (error) {
    if (errorCode(error) === "lock-busy") return undefined;
    throw error;
  }
}
