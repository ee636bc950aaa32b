import type { WorkerContext } from "../project/context.ts";
import { statePath } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { Failure } from "../system/failure.ts";
import type { Lock, LockWait } from "../system/fs/lock.ts";
import { isLocked, withLock } from "../system/fs/lock.ts";
import { readText } from "../system/fs/read.ts";
import { recover } from "./journal/journal.ts";

export function lockPath(root: string, name: string): string {
  return `${statePath(root, "locks")}/${name}`;
}

export const ROLES_CHANGED = "roles-changed";

/** A worker may have been removed or lent, and its mail moved, since the project was read. */
function refuseChangedRoles({ root, table, placement }: Project): void {
  if (table === undefined) return;
  if (readText(statePath(root, "roles")) === table && readText(statePath(root, "placement")) === placement.text) return;
  throw new Failure(
    "environment",
    ROLES_CHANGED,
    "The roles changed while this ran, so nothing was done. Run it again.",
  );
}

/**
 * Runs `action` as the only one to change the project's queue, after finishing any journal entry.
 * The action is synchronous by design: nothing in it may wait for a child process or for a reader of our output.
 */
export function withQueue<T>(root: string, action: () => T, wait?: LockWait & { project?: Project }): Promise<T> {
  const recoverThenAct = (): T => {
    recover(root);
    if (wait?.project) refuseChangedRoles(wait.project);
    return action();
  };
  // The folder is locked too, since whoever comes after the lock's file was deleted would lock a new one.
  const withFolder = (): Promise<T> => withLock(statePath(root, "state"), "folder", recoverThenAct, wait);
  return withLock(lockPath(root, "queue"), "exclusive", withFolder, wait);
}

/** Tells the waker, for as long as `action` runs, that the worker is inside `claim` and needs no wake. */
export function attending<T>(context: WorkerContext, action: () => Promise<T>): Promise<T> {
  return withLock(lockPath(context.project.root, `attending-${context.worker.name}`), "shared", action, context);
}

export function isAttending(root: string, worker: Worker): boolean {
  return isLocked(lockPath(root, `attending-${worker.name}`), "shared");
}

const MERGE_PATIENCE_MS = 600_000;

/** Two merges in one worktree would trip over git's own lock. */
export function withMergeLock<T>(
  { project, worker, signal }: WorkerContext,
  action: (taken: Lock) => Promise<T>,
): Promise<T> {
  const [first] = project.workers.flatMap(({ name, worktree }) => (worktree === worker.worktree ? name : [])).sort();
  const wait = { patienceMs: MERGE_PATIENCE_MS, signal };
  return withLock(lockPath(project.root, `merging-${first}`), "exclusive", action, wait);
}

/** Cheap, and blind to upstream's daemon, which takes no lock. */
export function isOurDaemonRunning(root: string): boolean {
  return isLocked(lockPath(root, "daemon"), "exclusive");
}
