import { priorityOf, recipientsOf } from "./fields.ts";
import { type Handoff, header } from "./handoff.ts";
import { instant, secondStamp } from "./time.ts";

export const EXTENSION = ".handoff";
export const REASON_EXTENSION = ".error";
const NAME_LIMIT = 255;
/** Ends a name that was shortened to fit. */
const SHORTENED = "+";
/** Sorts before `00_`, so that upstream's scripts also take restored work first. */
const FRONT = "00-retry_";
const SUBMIT_ID = /^(\d{8}T\d{6}Z)_(\d{6,15})_from_(.+)$/;
const TAKEN_PREFIX = /^\d{4}-\d\d-\d\dT[\d:.]+Z_/;

export function isHandoffName(name: string): boolean {
  return name.endsWith(EXTENSION);
}

export function isBatchName(name: string): boolean {
  return name.startsWith("batch_") && !isHandoffName(name);
}

export function stemOf(name: string): string {
  return isHandoffName(name) ? name.slice(0, -EXTENSION.length) : name;
}

export function isSubmitId(id: string | undefined): id is string {
  return id !== undefined && SUBMIT_ID.test(id);
}

export function parseSubmitId(id: string | undefined): { stamp: string; sequence: string; sender: string } | undefined {
  const [, stamp, sequence = "", sender = ""] = SUBMIT_ID.exec(id ?? "") ?? [];
  return stamp === undefined ? undefined : { stamp, sequence, sender };
}

/** The id that a name in submit's form holds. */
export function idInName(name: string): string | undefined {
  return /\d{8}T\d{6}Z_\d{6,}_from_[\w-]+?(?=_to_)/.exec(name)?.[0];
}

export function formatSequence(sequence: number): string {
  return `${sequence}`.padStart(6, "0");
}

export function submitId(at: number, sequence: number, sender: string): string {
  return `${secondStamp(at)}_${formatSequence(sequence)}_from_${sender}`;
}

/** How the dashboard makes part of a file name from any text. */
export function nameSlug(text: string): string {
  return text.replace(/[^A-Za-z0-9]+/g, "_");
}

/** `stem` and `suffix` as a name that the file system accepts, with `reserve` bytes to spare. */
export function fitName(stem: string, suffix: string = "", reserve: number = 0): string {
  const room = NAME_LIMIT - reserve - Buffer.byteLength(suffix + EXTENSION);
  if (Buffer.byteLength(stem) <= room) return stem + suffix + EXTENSION;
  const kept = [...stem].slice(0, room);
  while (Buffer.byteLength(kept.join("") + SHORTENED) > room) kept.pop();
  return kept.join("") + SHORTENED + suffix + EXTENSION;
}

export function submitName(priority: string, id: string, recipients: string[]): string {
  return fitName(`${priority}_${id}_to_${recipients.join("_")}`);
}

export function retryName(priority: string, taskKey: string): string {
  return fitName(`${priority}_retry_${nameSlug(taskKey)}`);
}

export function batchName(at: number, number: number): string {
  return `batch_${secondStamp(at)}_${formatSequence(number)}`;
}

export function priorityInName(name: string): string | undefined {
  return /^\d\d_/.test(name) ? name.slice(0, 2) : undefined;
}

/** A sender or recipient as it stands in a name. */
export function namePart(role: string): string {
  return role.replace(/[^\w-]+/g, "_").replace(/^_|_$/g, "") || "unknown";
}

/** The name that the headers call for. It depends on nothing else, so it is the same on every attempt. */
export function nameFromHeaders(handoff: Handoff): string {
  const id = parseSubmitId(header(handoff, "id"));
  const sender = `from_${namePart(header(handoff, "from") ?? "")}`;
  const middle = id ? `${id.stamp}_${id.sequence}_${sender}` : sender;
  return submitName(priorityOf(handoff), middle, recipientsOf(handoff).map(namePart));
}

/** The name of an offered file's copies, before any suffix. */
export function deliveryName(offeredName: string, handoff: Handoff): string {
  const name = withoutPrefixes(offeredName);
  return priorityInName(name) ? name : nameFromHeaders(handoff);
}

/** Tells apart the copies of roles that share a mailbox, and those that are for one worker of a pool. */
export function sharingSuffix(sharingRole: string | undefined): string {
  return sharingRole ? `_for_${sharingRole}` : "";
}

/** Whether the name is that of a copy which `copyName` marked as this role's. */
export function isCopyFor(name: string, role: string): boolean {
  return withoutAttempt(name).endsWith(sharingSuffix(role) + EXTENSION);
}

/** The worker of `role` that this copy is marked for, if it is marked. A role's first worker has the role's name. */
export function reservedFor(name: string, role: string): string | undefined {
  const start = name.lastIndexOf(sharingSuffix(role));
  const rest =
    start < 0 ? null : /^(@[\w.-]+?)?(?:~\d+)?\.handoff$/.exec(name.slice(start + sharingSuffix(role).length));
  return rest ? role + (rest[1] ?? "") : undefined;
}

/** Undoes `copyName`'s marking of a first attempt. */
export function withoutSharing(name: string, role: string): string {
  return name.replace(sharingSuffix(reservedFor(name, role)) + EXTENSION, EXTENSION);
}

/** The name that a copy in an inbox of `role` had as its sender's file. */
export function originalName(name: string, role: string): string {
  return withoutSharing(withoutAttempt(withoutPrefixes(name)), role);
}

/** The same copy, for that worker of `role` alone, or without one for any. */
export function reservedName(name: string, role: string, worker: string | undefined): string {
  return copyName(withoutSharing(withoutAttempt(name), role), worker);
}

/** `attempt` 1 is the plain name; later ones are free names that sort after it, in order. */
export function copyName(name: string, sharingRole: string | undefined, attempt: number = 1): string {
  const suffix = sharingSuffix(sharingRole) + (attempt > 1 ? `~${`${attempt}`.padStart(4, "0")}` : "");
  return suffix ? fitName(stemOf(name), suffix) : name;
}

/** Undoes `copyName`'s numbering. */
export function withoutAttempt(name: string): string {
  return name.replace(/~\d+(?=\.handoff$)/, "");
}

/** Upstream's free name for `sent/`, `failed/` and `pending_approval/`. */
export function takenName(name: string, at: number, reserve: number): string {
  return fitName(`${instant(at)}_${stemOf(name)}`, "", reserve);
}

export function frontName(name: string, sharingRole: string | undefined): string {
  const suffix = sharingSuffix(sharingRole);
  const stem = stemOf(name);
  return stem.endsWith(suffix)
    ? fitName(FRONT + stem.slice(0, stem.length - suffix.length), suffix)
    : fitName(FRONT + stem);
}

export function isFrontName(name: string): boolean {
  return name.startsWith(FRONT);
}

/** Undoes `frontName` and `takenName`. */
export function withoutPrefixes(name: string): string {
  return isFrontName(name) ? name.slice(FRONT.length) : name.replace(TAKEN_PREFIX, "");
}

export interface NameParts {
  priority: string;
  stamp?: string;
  sequence?: string;
  /** Both absent in a Retry name. */
  sender?: string;
  /** Joined by `_`, with any `_for_<role>` suffix. */
  recipients?: string;
}

/** Undefined unless the name is well formed. */
export function parseName(name: string): NameParts | undefined {
  const stem = stemOf(withoutAttempt(withoutPrefixes(name)));
  const match = /^(\d\d)_(?:(\d{8}T\d{6,15}Z)_(?:(\d{6,})_)?)?from_([\w-]+?)_to_([\w@.+-]+)$/.exec(stem);
  if (!match) return /^\d\d_retry_[\w@.+-]*$/.test(stem) ? { priority: stem.slice(0, 2) } : undefined;
  const [, priority = "", stamp, sequence, sender, recipients] = match;
  return { priority, stamp, sequence, sender, recipients };
}

/** Whether the recipients in a name are `expected`, whole or shortened. */
export function recipientsAgree(inName: string, expected: string): boolean {
  const cut = inName.indexOf(SHORTENED);
  return cut < 0 ? inName === expected : expected.startsWith(inName.slice(0, cut));
}
