import { lstatSync, readFileSync } from "node:fs";
import { dirname } from "@std/path";
import { bestEffort, errorCode } from "../failure.ts";
import type { Content } from "./disk.ts";
import { disk } from "./disk.ts";
import { exists, listNames, lstatIfAny } from "./read.ts";

export const TEMPORARY_NAME = /^\.swarmforge-\w+-\d+\.tmp$/;
/** The mode of a file that may have a secret in it, as anything from an agent's screen may. */
export const PRIVATE = 0o600;
let temporaryCount = 0;
let temporaryPrefix: string | undefined;

/** Makes a folder and its missing parents, durably. */
export function makeFolder(path: string): void {
  if (exists(path)) return;
  makeFolder(dirname(path));
  try {
    disk.mkdir(path);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
  disk.sync(dirname(path));
}

/** Runs `action`, which adds an entry to `folder`, making the folder first only if that proves necessary. */
export function inFolder<T>(folder: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (errorCode(error) !== "ENOENT") throw error;
    makeFolder(folder);
    return action();
  }
}

/** Writes `text` under a temporary name in `folder`. Sync it before giving it a real name. */
export function stage(folder: string, text: Content, mode?: number): string {
  temporaryPrefix ??= Math.floor(Math.random() * 2 ** 48).toString(36);
  const path = `${folder}/.swarmforge-${temporaryPrefix}-${temporaryCount++}.tmp`;
  try {
    inFolder(folder, () => disk.create(path, text, mode));
  } catch (error) {
    discard(path);
    throw error;
  }
  return path;
}

export function discard(temporary: string): void {
  bestEffort(() => disk.unlink(temporary));
}

export interface NewContent {
  path: string;
  text: Content;
  mode?: number;
}

/** Replaces each file atomically. The bytes are durable; the names are not until their folders are synced. */
export function replaceFiles(files: NewContent[]): void {
  const staged: [temporary: string, path: string][] = [];
  try {
    // Writing all before syncing any lets the file system flush them together.
    for (const { path, text, mode } of files) staged.push([stage(dirname(path), text, mode), path]);
    for (const [temporary] of staged) disk.sync(temporary);
    for (const [temporary, path] of staged) disk.rename(temporary, path);
  } catch (error) {
    for (const [temporary] of staged) discard(temporary);
    throw error;
  }
}

export function syncFoldersOf(paths: string[]): void {
  for (const folder of new Set(paths.map((path) => dirname(path)))) disk.sync(folder);
}

/** Write, sync, rename, sync the folder. Without `mode`, a file that is replaced keeps its own. */
export function writeDurably(path: string, text: Content, mode?: number): void {
  replaceFiles([{ path, text, mode: mode ?? permissionsOf(path) }]);
  syncFoldersOf([path]);
}

function permissionsOf(path: string): number | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? stats.mode & 0o777 : undefined;
}

/** Renames over `to`; sync both folders afterwards. Between file systems a crash can leave both files, never neither. */
export function move(from: string, to: string): void {
  // Renaming one link of a file onto another succeeds and does nothing.
  if (
    exists(to) &&
    from !== to &&
    lstatSync(to).ino === lstatSync(from).ino &&
    lstatSync(to).dev === lstatSync(from).dev
  ) {
    disk.unlink(from);
    return;
  }
  try {
    inFolder(dirname(to), () => disk.rename(from, to));
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    writeDurably(to, readFileSync(from, "utf8"), permissionsOf(from));
    disk.unlink(from);
  }
}

export function moveDurably(from: string, to: string): void {
  move(from, to);
  syncFoldersOf([to, from]);
}

/** Removes a file, or a folder that is empty. Anything else, or nothing at all, is left as it is. */
export function removeDurably(path: string): void {
  const stats = lstatIfAny(path);
  if (!stats) return;
  if (!stats.isDirectory()) disk.unlink(path);
  else if (listNames(path).length === 0) disk.rmdir(path);
  syncFoldersOf([path]);
}
