import type { MailFolder } from "../../project/mailbox.ts";
import type { Role } from "../../project/roles.ts";
import { placesOf } from "../../project/roles.ts";
import { recipientsOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { isCopyFor, isHandoffName } from "../../protocol/names.ts";
import { listNames } from "../../system/fs/read.ts";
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
