import { writeFileSync } from "node:fs";
import { statePath } from "../../project/layout.ts";
import { daemonInfo, pidIn } from "../../store/daemon-info.ts";
import { sleep, uptime } from "../../system/clock.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { discard } from "../../system/fs/durable.ts";
import { runningProgram, signal } from "../../system/processes.ts";

const GRACE_MS = 5000;

/** Stops this project's daemon, ours or upstream's, and no other process. Gives whether one was running, and its pid. */
export async function stopDaemon(root: string): Promise<{ stopped: boolean; pid?: number }> {
  const { running, pid, kind } = await daemonInfo(root);
  const hasEnded = async (): Promise<boolean> => {
    const now = await daemonInfo(root);
    return !now.running || now.pid !== pid;
  };
  if (running) {
    // The file reaches a daemon that a signal cannot, such as one outside this sandbox.
    bestEffort(() => writeFileSync(statePath(root, "stop"), ""));
    for (const name of ["SIGTERM", "SIGKILL"] as const) {
      if (await hasEnded()) break;
      // In another pid namespace the daemon's number can be a stranger's.
      const isDaemon =
        pid !== undefined && (kind === "upstream" || /(^| )daemon( |$)/.test((await runningProgram(pid))?.line ?? ""));
      if (isDaemon) signal(pid, name);
      for (const deadline = uptime() + GRACE_MS; uptime() < deadline && !(await hasEnded());) await sleep(5);
    }
    if (!(await hasEnded()))
      throw new Failure(
        "environment",
        "daemon-running",
        `The daemon (pid ${pid}) did not stop. End it where it was started.`,
      );
    discard(statePath(root, "stop"));
  }
  if (pidIn(statePath(root, "pid")) !== (await daemonInfo(root)).pid) discard(statePath(root, "pid"));
  return { stopped: running, pid };
}
