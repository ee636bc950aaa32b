import type { Stats } from "node:fs";
import { priorityOf } from "../../protocol/fields.ts";
import { defectOf, HANDOFF_LIMIT, type Handoff, parseHandoff, renderHandoff } from "../../protocol/handoff.ts";
import {
  copyName,
  fitName,
  isBatchName,
  isFrontName,
  isHandoffName,
  priorityInName,
  stemOf,
  takenName,
} from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, listNames, readTextFile, statOf } from "../../system/fs/read.ts";

/** A handoff file as it was read. */
export interface Mail {
  path: string;
  name: string;
  handoff: Handoff;
  stats: Stats;
  defect?: undefined;
}

/** Something named like a handoff that cannot be one. */
export interface BrokenMail {
  path: string;
  name: string;
  /** A phrase that follows the file's name. */
  defect: string;
  line?: number;
  /** As far as it could be parsed. */
  handoff?: Handoff;
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/"));
}

/** Undefined if the file has gone. Throws if it cannot be read at present. */
export function readMail(path: string): Mail | BrokenMail | undefined {
  const file = readTextFile(path, HANDOFF_LIMIT + STAMP_ROOM, "refuse");
  if (!file) return undefined;
  const name = nameOf(path);
  if (file.defect !== undefined) return { path, name, defect: file.defect };
  const handoff = parseHandoff(file.text);
  const defect = defectOf(handoff);
  return defect
    ? { path, name, defect: defect.message, line: defect.line, handoff }
    : { path, name, handoff, stats: file.stats };
}

/** An original at the limit must stay readable as copies gain their stamps. */
const STAMP_ROOM = 256 * 1024;

/** For searches, to which a file that is broken, unreadable or gone is simply no match. */
export function readSoundMail(paths: string[]): Mail[] {
  return paths.flatMap((path) => {
    const mail = bestEffort(() => readMail(path));
    return mail && mail.defect === undefined ? [mail] : [];
  });
}

export function modeOf(mail: Mail): number {
  return mail.stats.mode & 0o777;
}

/** In name order. */
export function handoffsIn(folder: string): string[] {
  return listNames(folder)
    .filter(isHandoffName)
    .sort()
    .map((name) => `${folder}/${name}`);
}

/** Those of a folder and of its batches whose names are `wanted`, in no order. */
export function handoffsUnder(folder: string, wanted: (name: string) => boolean = () => true): string[] {
  const paths: string[] = [];
  for (const name of listNames(folder)) {
    if (isBatchName(name)) for (const path of handoffsUnder(`${folder}/${name}`, wanted)) paths.push(path);
    else if (isHandoffName(name) && wanted(name)) paths.push(`${folder}/${name}`);
  }
  return paths;
}

export function isFolder(path: string): boolean {
  return bestEffort(() => statOf(path))?.isDirectory() ?? false;
}

/** A path in an inbox folder that replaces nothing, and sorts where `name` would. */
export function freeInboxPath(folder: string, name: string): string {
  for (let attempt = 1; ; attempt++) {
    const path = `${folder}/${isHandoffName(name) ? copyName(name, undefined, attempt) : attempt > 1 ? `${name}~${attempt}` : name}`;
    if (!exists(path)) return path;
  }
}

/** A path in an archive folder that replaces nothing, with `reserve` bytes of its name to spare. */
export function freeArchivePath(folder: string, name: string, reserve: number = 0): string {
  let path = `${folder}/${fitName(stemOf(name), "", reserve)}`;
  for (let at = Date.now(); exists(path); at++) path = `${folder}/${takenName(name, at, reserve)}`;
  return path;
}

export function hasSameText(path: string, other: string): boolean {
  const [a, b] = exists(other) ? readSoundMail([path, other]) : [];
  return a !== undefined && b !== undefined && renderHandoff(a.handoff) === renderHandoff(b.handoff);
}

/** Sorts by priority, then name. Only a name that does not begin with its priority costs a look at the file. */
export function orderKey(folder: string, name: string): string {
  if (priorityInName(name) || isFrontName(name)) return name;
  const [mail] = readSoundMail([`${folder}/${name}`]);
  // Padded, so that 9.handoff goes before 10.handoff.
  return mail ? `${priorityOf(mail.handoff)}_~${name.padStart(255)}` : name;
}
