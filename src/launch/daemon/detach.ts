import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { pidIn } from "../../store/daemon-info.ts";
import { DESK_VARIABLE } from "../../store/desk.ts";
import { isOurDaemonRunning } from "../../store/locks.ts";
import { eventually } from "../../system/clock.ts";
import { Failure } from "../../system/failure.ts";
import { makeFolder, PRIVATE } from "../../system/fs/durable.ts";
import { selfCommand } from "../../system/processes.ts";
import { alreadyRunning, refuseUpstreamDaemon } from "./sole-daemon.ts";

const START_MS = 30_000;

/** Starts the daemon in its own session, and gives its pid once it is watching. */
export async function detachDaemon({ project: { root }, env }: Context): Promise<number> {
  await refuseUpstreamDaemon(root);
  if (isOurDaemonRunning(root)) throw await alreadyRunning(root);
  makeFolder(statePath(root, "daemon"));
  const log = openSync(statePath(root, "log"), "a", PRIVATE);
  const [program, ...args] = selfCommand();
  // Even if an agent starts it, it is not among what ends with that agent.
  const child = spawn(program, [...args, "daemon", root], {
    cwd: root,
    env: { ...env, [DESK_VARIABLE]: undefined },
    detached: true,
    stdio: ["ignore", log, log],
  });
  closeSync(log);
  let ended = false;
  for (const event of ["exit", "error"]) child.on(event, () => (ended = true));
  const isReady = (): boolean =>
    child.pid !== undefined && pidIn(statePath(root, "pid")) === child.pid && isOurDaemonRunning(root);
  await eventually(() => ended || isReady(), START_MS);
  child.unref();
  if (child.pid !== undefined && isReady()) return child.pid;
  if (ended && isOurDaemonRunning(root)) throw await alreadyRunning(root);
  throw new Failure("environment", "daemon-not-started", `The daemon did not start. See ${statePath(root, "log")}.`);
}
