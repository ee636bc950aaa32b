// Starting and ending the processes of one worker's agent. Call with the launch lock.

import { paneTag } from "../agents/tmux/find-pane.ts";
import type { Worker } from "../project/roles.ts";
import type { LaunchRecord } from "../store/desk.ts";
import { DESK_VARIABLE, Desk } from "../store/desk.ts";
import { lockPath } from "../store/locks.ts";
import { eventually, sleep, uptime } from "../system/clock.ts";
import { withLock } from "../system/fs/lock.ts";
import { isAlive, processesMarked, processTable, signal, withDescendants } from "../system/processes.ts";
import type { Pane, Server } from "../system/tmux.ts";
import { captureHistory, LAUNCH_TAG, PANE_TAG, SESSION_TAG, sessionName } from "../system/tmux.ts";
import { lastLines } from "../text/lines.ts";
import { tmuxOrFail } from "./server.ts";

const GRACE_MS = 3000;
const LOCK_PATIENCE_MS = 120_000;

/** Keeps `up`, `down` and the daemon from starting or ending the same agent at once. */
export function withLaunchLock<T>(root: string, action: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  return withLock(lockPath(root, "launch"), "exclusive", action, { patienceMs: LOCK_PATIENCE_MS, signal });
}

export function launchedPane(panes: Pane[], root: string, name: string): Pane | undefined {
  return panes.find(({ tag }) => tag === paneTag(root, { name }));
}

/** Ends the agent and all that it started, servers that have detached themselves included. */
export async function endProcesses(desk: Desk, pane: Pane | undefined): Promise<void> {
  const remaining = async (known: number[]): Promise<number[]> => {
    const table = (await processTable()).filter(({ pid }) => pid !== process.pid);
    const marked = await processesMarked(table, DESK_VARIABLE, desk.folder);
    return withDescendants(table, [...known, ...marked.map(({ pid }) => pid)]).map(({ pid }) => pid);
  };
  let pids = await remaining(pane && !pane.dead ? [pane.pid] : []);
  for (const name of ["SIGTERM", "SIGKILL"] as const) {
    for (const pid of pids) signal(pid, name);
    // What they start meanwhile is waited for too, as it may be their clean-up.
    for (const deadline = uptime() + GRACE_MS; pids.length > 0 && uptime() < deadline;) {
      await sleep(20);
      pids = await remaining(pids);
      // The last one may have started another, and ended, while they were being listed.
      if (pids.length === 0) pids = await remaining([]);
      if (name === "SIGKILL") for (const pid of pids) signal(pid, name);
    }
  }
}

/** Runs the desk's start script: in the worker's pane if it has one, else in a new one. `panes` are the server's. */
export async function startAgent(
  server: Server,
  panes: Pane[],
  worker: Worker,
  record: Omit<LaunchRecord, "at" | "isUp" | "gaveUp">,
  conversation: string | undefined,
): Promise<void> {
  const [desk, former] = [Desk.of(record.root, worker.name), launchedPane(panes, record.root, worker.name)];
  await endProcesses(desk, former);
  // Copilot asks before it resumes a conversation whose process still has its id, as one that is not yet reaped does.
  if (conversation && former) await eventually(() => !isAlive(-former.pid), GRACE_MS);
  desk.clear();
  const session = sessionName(worker.session);
  const place = former
    ? ["respawn-pane", "-k", "-t", former.id]
    : panes.some(({ sessions }) => sessions.includes(session))
      ? ["new-window", "-P", "-F", "#{pane_id}", "-t", `=${session}:`]
      : ["new-session", "-P", "-F", "#{pane_id}", "-d", "-x", "120", "-y", "40", "-s", session, "-n", worker.name];
  // tmux expands formats in a folder's name.
  const folder = ["-c", worker.worktree.replaceAll("#", "##")];
  const command = ["/bin/sh", desk.path("start"), ...(conversation ? [conversation] : [])];
  desk.recordLaunch({ ...record, isUp: true, at: Date.now() });
  const id = (await tmuxOrFail(server, [[...place, ...folder, "--", ...command]])).trim() || (former?.id ?? "");
  await tmuxOrFail(server, [
    ["set-option", "-p", "-t", id, PANE_TAG, paneTag(record.root, worker)],
    ["set-option", "-p", "-t", id, LAUNCH_TAG, record.digest],
    ["set-option", "-t", id, SESSION_TAG, "1"],
  ]);
}

/** What an agent that has ended left on its screen. */
export async function lastWords(server: Server, pane: Pane | undefined): Promise<string[]> {
  const text = pane && (await captureHistory(server, pane));
  return lastLines(text?.split("\n") ?? [], 6);
}
