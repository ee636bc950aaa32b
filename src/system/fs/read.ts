import { isUtf8 } from "node:buffer";
import {
  closeSync,
  constants,
  type Dirent,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readSync,
  realpathSync,
  type Stats,
  statfsSync,
  statSync,
} from "node:fs";
import { bestEffort, errorCode, Failure, unlessMissing } from "../failure.ts";
import { whenReady } from "../stdio.ts";

export const MIB = 1024 * 1024;

export function exists(path: string): boolean {
  return existsSync(path);
}

export function statOf(path: string): Stats | undefined {
  return unlessMissing(() => statSync(path, { throwIfNoEntry: false }));
}

/** Of a link itself, even one that leads nowhere. */
export function lstatIfAny(path: string): Stats | undefined {
  return unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** With no room for one more small file. */
export function isDiskFull(folder: string): boolean {
  const stats = unlessMissing(() => statfsSync(folder));
  return (
    stats !== undefined &&
    stats.blocks > 0 &&
    (stats.bavail * stats.bsize < 16 * 1024 || (stats.files > 0 && stats.ffree < 4))
  );
}

export function isFolder(path: string): boolean {
  return bestEffort(() => statOf(path))?.isDirectory() ?? false;
}

/** Unsorted. A missing folder is an empty one. */
export function listNames(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

export function listEntries(folder: string): Dirent[] {
  return unlessMissing(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** The path with links resolved, or as given where it does not exist. */
export function realPath(path: string): string {
  return bestEffort(() => realpathSync.native(path)) ?? path;
}

/** A file's text, or why it has none: a phrase that follows the file's name. */
export type TextFile = { text: string; stats: Stats; defect?: undefined } | { defect: string };

function decode(bytes: Buffer): string | undefined {
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

const NOT_UTF8 = "is not UTF-8 text; save it as UTF-8";
const tooLarge = (limit: number): string => `is larger than the limit of ${Math.floor(limit / MIB)} MiB`;

/** Never blocks on a FIFO or reads past `limit` bytes. Undefined if the file is missing. */
export function readTextFile(path: string, limit: number, links: "follow" | "refuse"): TextFile | undefined {
  let fd: number | undefined;
  try {
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | (links === "refuse" ? constants.O_NOFOLLOW : 0);
    fd = unlessMissing(() => openSync(path, flags));
  } catch (error) {
    const code = errorCode(error);
    if (code === "ELOOP") return { defect: "is a symbolic link, not a regular file" };
    if (code === "ENXIO" || code === "EOPNOTSUPP") return { defect: "is not a regular file" };
    throw error;
  }
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) return { defect: "is not a regular file" };
    if (stats.size > limit) return { defect: tooLarge(limit) };
    const text = decode(readUpTo(fd, stats.size));
    return text === undefined ? { defect: NOT_UTF8 } : { text, stats };
  } finally {
    closeSync(fd);
  }
}

function readUpTo(fd: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  let length = 0;
  while (length < size) {
    const count = whenReady(() => readSync(fd, bytes, length, size - length, null));
    if (count === 0) return bytes.subarray(0, length);
    length += count;
  }
  return bytes;
}

export type TextOrDefect = { text: string; defect?: undefined } | { defect: string };

/** Reads a pipe or a terminal to its end. */
export function readStream(fd: number, limit: number): TextOrDefect {
  const bytes = readUpTo(fd, limit + 1);
  if (bytes.length > limit) return { defect: tooLarge(limit) };
  const text = decode(bytes);
  return text === undefined ? { defect: NOT_UTF8 } : { text };
}

/** A table or setting: undefined if missing, a failure that names the file if it is not text. */
export function readText(path: string, limit: number = 8 * MIB): string | undefined {
  // Asking first spares the cost of an exception, which shows in a command's start-up.
  const file = statOf(path) ? readTextFile(path, limit, "follow") : undefined;
  if (file?.defect !== undefined) throw new Failure("environment", "unreadable-file", `${path} ${file.defect}.`);
  return file?.text;
}

/** The last `limit` bytes of a log, which may have grown without bound. */
export function readTail(path: string, limit: number): string {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const { size } = fstatSync(fd);
    const bytes = Buffer.allocUnsafe(Math.min(size, limit));
    return bytes.toString("utf8", 0, readSync(fd, bytes, 0, bytes.length, size - bytes.length));
  } finally {
    closeSync(fd);
  }
}
