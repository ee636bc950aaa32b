import type { Stats } from "node:fs";
import type { Place } from "../../project/mailbox.ts";
import { innerPlace } from "../../project/mailbox.ts";
import { priorityOf } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { defectOf, HANDOFF_LIMIT, parseHandoff, renderHandoff } from "../../protocol/handoff.ts";
import { isFrontName, isHandoffName, priorityInName } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, listNames, readTextFile } from "../../system/fs/read.ts";

/** Something named like a handoff, and the place in which it was found. */
export interface MailFile<P = Place> {
  path: string;
  name: string;
  place: P;
}

/** A handoff file as it was read. */
export interface Mail<P = Place> extends MailFile<P> {
  handoff: Handoff;
  stats: Stats;
  defect?: undefined;
}

/** Something named like a handoff that cannot be one. */
export interface BrokenMail<P = Place> extends MailFile<P> {
  /** A phrase that follows the file's name. */
  defect: string;
  line?: number;
  /** As far as it could be parsed. */
  handoff?: Handoff;
}

export function fileIn(place: Place, name: string): MailFile {
  return { path: `${place.folder}/${name}`, name, place };
}

/** For records that keep no path, to save memory. */
export function pathOf({ place, name }: Omit<MailFile, "path">): string {
  return `${place.folder}/${name}`;
}

/** For a path from a person or the journal, where only the content matters. */
export function looseFile(path: string): MailFile<undefined> {
  return { path, name: nameOf(path), place: undefined };
}

/** An original at the limit must stay readable as copies gain their stamps. */
const STAMP_ROOM = 256 * 1024;

/** Undefined if the file has gone. Throws if it cannot be read at present. */
export function readMail<P>({ path, name, place }: MailFile<P>): Mail<P> | BrokenMail<P> | undefined {
  const file = readTextFile(path, HANDOFF_LIMIT + STAMP_ROOM, "refuse");
  if (!file) return undefined;
  if (file.defect !== undefined) return { path, name, place, defect: file.defect };
  const handoff = parseHandoff(file.text);
  const defect = defectOf(handoff);
  return defect
    ? { path, name, place, defect: defect.message, line: defect.line, handoff }
    : { path, name, place, handoff, stats: file.stats };
}

/** For searches, to which a file that is broken, unreadable or gone is simply no match. */
export function readSoundMail<P>(files: MailFile<P>[]): Mail<P>[] {
  return files.flatMap((file) => {
    const mail = bestEffort(() => readMail(file));
    return mail && mail.defect === undefined ? [mail] : [];
  });
}

export function modeOf(mail: Mail<unknown>): number {
  return mail.stats.mode & 0o777;
}

export const pathsOf = (files: { path: string }[]): string[] => files.map(({ path }) => path);

/** In name order. */
export function mailIn(place: Place): MailFile[] {
  return listNames(place.folder)
    .filter(isHandoffName)
    .sort()
    .map((name) => fileIn(place, name));
}

/** Those of a place and of its batches whose names are `wanted`, in no order. */
export function mailUnder(place: Place, wanted: (name: string) => boolean = () => true): MailFile[] {
  const files: MailFile[] = [];
  for (const name of listNames(place.folder)) {
    const batch = place.isInbox ? innerPlace(place, name) : undefined;
    if (batch) for (const file of mailUnder(batch, wanted)) files.push(file);
    else if (isHandoffName(name) && wanted(name)) files.push(fileIn(place, name));
  }
  return files;
}

export function hasSameText(path: string, other: string): boolean {
  const [a, b] = exists(other) ? readSoundMail([path, other].map(looseFile)) : [];
  return a !== undefined && b !== undefined && renderHandoff(a.handoff) === renderHandoff(b.handoff);
}

/** Sorts by priority, then name. Only a name that does not begin with its priority costs a look at the file. */
export function orderKey(file: MailFile): string {
  const { name } = file;
  if (priorityInName(name) || isFrontName(name)) return name;
  const [mail] = readSoundMail([file]);
  // Padded, so that 9.handoff goes before 10.handoff.
  return mail ? `${priorityOf(mail.handoff)}_~${name.padStart(255)}` : name;
}
