import { closeSync, constants, openSync } from "node:fs";
import { dirname } from "@std/path";
import { pause, sleep, uptime } from "../clock.ts";
import { bestEffort, Failure } from "../failure.ts";
import { inFolder } from "./durable.ts";
import { flock, lockf } from "./libc.ts";
import { lockHolder } from "./lock-holder.ts";
import { exists } from "./read.ts";

/** `record` is the POSIX lock that Java takes, which `flock` does not exclude. All die with their process. */
type LockKind = "exclusive" | "shared" | "folder" | "record";

export interface Lock {
  path: string;
  fd: number;
  unlock(): void;
}

// The same on Linux and macOS.
const LOCK_SH = 1;
const LOCK_EX = 2;
const LOCK_NB = 4;
const LOCK_UN = 8;
const F_TLOCK = 2;

const PATIENCE_MS = 30_000;

/** False only if someone else has the lock. */
function tryLock({ path, fd }: Omit<Lock, "unlock">, kind: LockKind): boolean {
  const error = kind === "record" ? lockf(fd, F_TLOCK) : flock(fd, (kind === "shared" ? LOCK_SH : LOCK_EX) | LOCK_NB);
  if (error === "EAGAIN" || error === "EACCES" || error === "EINTR") return false;
  // NFS can lock only what is open for writing, which a folder cannot be.
  if (error === undefined || (kind === "folder" && error === "EBADF")) return true;
  const message = `Cannot lock ${path} (${error}). swarmforge needs a file system with locks; move the project to a local disk.`;
  throw new Failure("environment", "no-locks", message);
}

export interface LockWait {
  patienceMs?: number;
  signal?: AbortSignal;
}

/** Most locks are free again sooner than a timer, which counts whole milliseconds, would look. */
const BRIEF_MS = 4;

function openLock(path: string, kind: LockKind): Lock {
  const flags = kind === "folder" ? constants.O_RDONLY : constants.O_RDWR | constants.O_CREAT;
  const fd = inFolder(dirname(path), () => openSync(path, flags));
  return { path, fd, unlock: () => closeSync(fd) };
}

function lockBusy({ path }: Lock, patienceMs: number): Failure {
  const holder = lockHolder(path) ?? `another process, which lsof can name`;
  const message = `Could not lock ${path} in ${patienceMs / 1000} s. It is held by ${holder}. Resume or end that, and try again.`;
  return new Failure("environment", "lock-busy", message);
}

/** It polls, because a blocking call could neither give up nor let the holder run, which may be this very process. */
export async function lock(path: string, kind: Exclude<LockKind, "record">, wait: LockWait = {}): Promise<Lock> {
  const { patienceMs = PATIENCE_MS, signal } = wait;
  signal?.throwIfAborted();
  const opened = openLock(path, kind);
  try {
    for (let since: number | undefined; !tryLock(opened, kind); signal?.throwIfAborted()) {
      since ??= uptime();
      const waited = uptime() - since;
      if (waited >= patienceMs) throw lockBusy(opened, patienceMs);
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
  kind: Exclude<LockKind, "record">,
  action: (taken: Lock) => T | Promise<T>,
  wait?: LockWait,
): Promise<T> {
  const taken = await lock(path, kind, wait);
  try {
    return await action(taken);
  } finally {
    // Closing is not enough where a child was given the file, and has left a process behind that still has it.
    flock(taken.fd, LOCK_UN);
    taken.unlock();
  }
}

/** Upstream's locks. They are taken under the queue's, where nothing else may run, so this waits in place. */
export function withRecordLock<T>(path: string, action: () => T): T {
  const opened = openLock(path, "record");
  try {
    for (let since: number | undefined; !tryLock(opened, "record"); pause(1)) {
      since ??= uptime();
      if (uptime() - since >= PATIENCE_MS) throw lockBusy(opened, PATIENCE_MS);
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
    // Where locks do not work, nobody has one.
    return flock(fd, (kind === "shared" ? LOCK_EX : LOCK_SH) | LOCK_NB) === "EAGAIN";
  } finally {
    closeSync(fd);
  }
}
