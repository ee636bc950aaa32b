import { statePath } from "../project/layout.ts";
import type { Role } from "../project/project.ts";
import { isLocked, type Lock, lock, withLock } from "../system/fs/lock.ts";
import { recover } from "./journal/journal.ts";

export function lockPath(root: string, name: string): string {
  return `${statePath(root, "locks")}/${name}`;
}

/**
 * Runs `action` as the only one to change the project's queue, after finishing any journal entry.
 * It is synchronous by design: nothing in it may wait for a child process or for a reader of our output.
 */
export function withQueue<T>(root: string, action: () => T, patienceMs?: number): T {
  const recoverThenAct = (): T => {
    recover(root);
    return action();
  };
  return withLock(lockPath(root, "queue"), "exclusive", recoverThenAct, patienceMs);
}

/** Tells the waker, until it is unlocked, that the role is inside `claim` and needs no wake. */
export function attend(root: string, role: Role): Lock {
  return lock(lockPath(root, `attending-${role.name}`), "shared");
}

export function isAttending(root: string, role: Role): boolean {
  return isLocked(lockPath(root, `attending-${role.name}`), "shared");
}

const MERGE_PATIENCE_MS = 600_000;

/** Two merges in one worktree would trip over git's own lock. */
export function lockMerges(root: string, role: Role): Lock {
  const [first] = [role.name, ...role.housemates].sort();
  return lock(lockPath(root, `merging-${first}`), "exclusive", MERGE_PATIENCE_MS);
}

/** Cheap, and blind to upstream's daemon, which takes no lock. */
export function isOurDaemonRunning(root: string): boolean {
  return isLocked(lockPath(root, "daemon"), "exclusive");
}
