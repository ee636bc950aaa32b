import { closeSync, constants, openSync } from "node:fs";
import { dirname } from "@std/path";
import { pause, uptime } from "../clock.ts";
import { bestEffort, Failure } from "../failure.ts";
import { inFolder } from "./durable.ts";
import { libc } from "./libc.ts";
import { exists } from "./read.ts";

/** `record` is the POSIX lock that Java takes, which `flock` does not exclude. All three die with their process. */
export type LockKind = "exclusive" | "shared" | "record";

export interface Lock {
  fd: number;
  unlock(): void;
}

// The same on Linux and macOS.
const LOCK_SH = 1;
const LOCK_EX = 2;
const LOCK_NB = 4;
const F_TLOCK = 2;

const PATIENCE_MS = 30_000;

function tryLock(fd: number, kind: LockKind): boolean {
  if (kind === "record") return libc().lockf(fd, F_TLOCK, 0) === 0;
  return libc().flock(fd, (kind === "shared" ? LOCK_SH : LOCK_EX) | LOCK_NB) === 0;
}

/** Undefined if the lock stays taken for `patienceMs`. It polls, because a blocking call could not give up. */
export function lockWithin(path: string, kind: LockKind, patienceMs: number): Lock | undefined {
  const fd = inFolder(dirname(path), () => openSync(path, constants.O_RDWR | constants.O_CREAT));
  let since: number | undefined;
  while (!tryLock(fd, kind)) {
    since ??= uptime();
    const waited = uptime() - since;
    if (waited >= patienceMs) {
      closeSync(fd);
      return undefined;
    }
    pause(Math.min(0.05 + waited / 20, 2));
  }
  return { fd, unlock: () => closeSync(fd) };
}

export function lock(path: string, kind: LockKind, patienceMs: number = PATIENCE_MS): Lock {
  const taken = lockWithin(path, kind, patienceMs);
  if (taken) return taken;
  throw new Failure(
    "environment",
    "lock-busy",
    `Could not lock ${path} in ${patienceMs / 1000} s. Resume or end any suspended swarmforge command, check that this file system has locks, and try again.`,
  );
}

export function withLock<T>(path: string, kind: LockKind, action: () => T, patienceMs?: number): T {
  const taken = lock(path, kind, patienceMs);
  try {
    return action();
  } finally {
    taken.unlock();
  }
}

/**
 * Whether some process holds the lock as `kind`. Writes nothing.
 * The probe is itself a lock for an instant, so whoever takes this lock must allow a little patience.
 */
export function isLocked(path: string, kind: "exclusive" | "shared"): boolean {
  const fd = exists(path) ? bestEffort(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)) : undefined;
  if (fd === undefined) return false;
  try {
    return !tryLock(fd, kind === "shared" ? "exclusive" : "shared");
  } finally {
    closeSync(fd);
  }
}
