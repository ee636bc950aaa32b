import { closeSync, constants, openSync } from "node:fs";
import { dirname } from "@std/path";
import { pause, sleep, uptime } from "../clock.ts";
import { bestEffort, Failure } from "../failure.ts";
import { inFolder } from "./durable.ts";
import { libc } from "./libc.ts";
import { exists } from "./read.ts";

/** `record` is the POSIX lock that Java takes, which `flock` does not exclude. All three die with their process. */
type LockKind = "exclusive" | "shared" | "record";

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

export interface LockWait {
  patienceMs?: number;
  signal?: AbortSignal;
}

/** Most locks are free again sooner than a timer, which counts whole milliseconds, would look. */
const BRIEF_MS = 4;

function openLock(path: string): Lock {
  const fd = inFolder(dirname(path), () => openSync(path, constants.O_RDWR | constants.O_CREAT));
  return { fd, unlock: () => closeSync(fd) };
}

function lockBusy(path: string, patienceMs: number): Failure {
  return new Failure(
    "environment",
    "lock-busy",
    `Could not lock ${path} in ${patienceMs / 1000} s. Resume or end any suspended swarmforge command, check that this file system has locks, and try again.`,
  );
}

/** It polls, because a blocking call could neither give up nor let the holder run, which may be this very process. */
export async function lock(path: string, kind: "exclusive" | "shared", wait: LockWait = {}): Promise<Lock> {
  const { patienceMs = PATIENCE_MS, signal } = wait;
  signal?.throwIfAborted();
  const opened = openLock(path);
  try {
    for (let since: number | undefined; !tryLock(opened.fd, kind); signal?.throwIfAborted()) {
      since ??= uptime();
      const waited = uptime() - since;
      if (waited >= patienceMs) throw lockBusy(path, patienceMs);
      if (waited < BRIEF_MS) await new Promise(setImmediate).then(() => pause(0.1));
      else await sleep(2);
    }
    return opened;
  } catch (error) {
    opened.unlock();
    throw error;
  }
}

export async function withLock<T>(
  path: string,
  kind: "exclusive" | "shared",
  action: () => T | Promise<T>,
  wait?: LockWait,
): Promise<T> {
  const taken = await lock(path, kind, wait);
  try {
    return await action();
  } finally {
    taken.unlock();
  }
}

/** Upstream's locks. They are taken under the queue's, where nothing else may run, so this waits in place. */
export function withRecordLock<T>(path: string, action: () => T): T {
  const opened = openLock(path);
  try {
    for (let since: number | undefined; !tryLock(opened.fd, "record"); pause(1)) {
      since ??= uptime();
      if (uptime() - since >= PATIENCE_MS) throw lockBusy(path, PATIENCE_MS);
    }
    return action();
  } finally {
    opened.unlock();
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
