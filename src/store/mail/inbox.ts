import type { MailFolder } from "../../project/mailbox.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { isPool, isRootWorker, placesOf, sharingName } from "../../project/roles.ts";
import { recipientsOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { frontName, isCopyFor, isHandoffName, reservedFor, reservedName } from "../../protocol/names.ts";
import { listNames } from "../../system/fs/read.ts";
import { freeInboxPath } from "./free-paths.ts";
import type { MailFile } from "./mail.ts";
import { fileIn, mailUnder, orderKey, readSoundMail } from "./mail.ts";

/** In a shared mailbox the name's suffix decides, else the headers. What names none of its roles is anyone's. */
export function belongsTo(role: Role, file: MailFile): boolean {
  if (role.housemates.length === 0) return true;
  const residents = [role.name, ...role.housemates];
  const [bySuffix] = residents.filter((resident) => isCopyFor(file.name, resident)).sort((a, b) => b.length - a.length);
  if (bySuffix) return bySuffix === role.name;
  const [mail] = readSoundMail([file]);
  const named = mail ? [header(mail.handoff, "recipient") ?? "", ...recipientsOf(mail.handoff)] : [];
  return (named.find((candidate) => residents.includes(candidate)) ?? role.name) === role.name;
}

/** The role's own copies in one of the inbox folders, batches included. */
export function copiesIn(role: Role, folder: MailFolder, wanted?: (name: string) => boolean): MailFile[] {
  return placesOf(role, folder)
    .flatMap((place) => mailUnder(place, wanted))
    .filter((file) => belongsTo(role, file));
}

/** The names of the role's unclaimed mail, unsorted. */
export function waitingNames(role: Role): string[] {
  const place = role.mailbox.place("inbox/new");
  const names = listNames(place.folder).filter(isHandoffName);
  return role.housemates.length === 0 ? names : names.filter((name) => belongsTo(role, fileIn(place, name)));
}

/** Those of its role's `waiting` names that a worker may take: all but what is kept for another. */
export function claimableNames(worker: Worker, waiting: string[] = waitingNames(worker.role)): string[] {
  const { role } = worker;
  if (!isPool(role)) return waiting;
  return waiting.filter((name) => (keeperOf(role, name) ?? worker) === worker);
}

/** The one worker of a pool that may take this copy. */
export function keeperOf(role: Role, name: string): Worker | undefined {
  const reserved = reservedFor(name, role.name);
  return reserved === undefined ? undefined : role.workers.find((worker) => worker.name === reserved);
}

/** Of the master role's copies of finished work, only one brings it to the root's branch. */
export function isForTheRoot(role: Role, name: string): boolean {
  const reserved = reservedFor(name, role.name);
  return (
    reserved === undefined ||
    !role.workers.some(isRootWorker) ||
    role.workers.some((worker) => worker.name === reserved && isRootWorker(worker))
  );
}

/** A free path in the role's queue for a copy that goes back there. In a pool it is kept for `worker`, if that is given. */
export function queuePath(role: Role, name: string, worker: string | undefined, isUrgent: boolean = false): string {
  const suffix = isPool(role) ? worker : sharingName(role);
  const own = isPool(role) ? reservedName(name, role.name, worker) : name;
  return freeInboxPath(role.mailbox.folder("inbox/new"), isUrgent ? frontName(own, suffix) : own);
}

/** The next of these names in the role's `new/`. It takes one pass: sorting 10,000 would cost more than the rest of a claim. */
export function firstInOrder(role: Role, names: string[]): MailFile | undefined {
  const place = role.mailbox.place("inbox/new");
  let [first, firstKey] = [names[0], "\uffff"];
  for (const name of names) {
    // The usual name is its own key, and this test for it is cheaper than a pattern.
    const key = name[2] === "_" && name < ":" ? name : orderKey(fileIn(place, name));
    if (key < firstKey) [first, firstKey] = [name, key];
  }
  return first === undefined ? undefined : fileIn(place, first);
}
