import type { Place } from "../../project/mailbox.ts";
import { mailFolders } from "../../project/mailbox.ts";
import type { Role } from "../../project/roles.ts";
import { placesOf } from "../../project/roles.ts";
import { isTruncationOf } from "../../protocol/bodies.ts";
import { type Handoff, header, identityOf } from "../../protocol/handoff.ts";
import { copyName, idInName, isSubmitId, reservedFor, withoutPrefixes } from "../../protocol/names.ts";
import { exists } from "../../system/fs/read.ts";
import { belongsTo } from "./inbox.ts";
import type { BrokenMail, Mail, MailFile } from "./mail.ts";
import { fileIn, hasSameText, mailUnder, readMail, readSoundMail } from "./mail.ts";

/** Three lookups, however long the history. Only other writers take our names, and they know of no further workers. */
export function isNameInUse({ mailbox }: Role, name: string): boolean {
  return mailFolders(({ isInbox, isStandard }) => isInbox && isStandard).some((folder) =>
    exists(mailbox.file(folder, name)),
  );
}

/** Whom one copy is for. */
export interface Addressee {
  role: Role;
  /** The worker, or the role that shares a mailbox, that its name is marked for. */
  suffix: string | undefined;
  isForEach?: boolean;
}

export type CopyState =
  | { kind: "has"; copy: Mail }
  /** An earlier writer died in the middle of this copy. */
  | { kind: "cut"; stump: MailFile }
  | { kind: "lacks"; freeName: string };

const keyOf = (name: string): string => idInName(name) ?? "";

/** An operator may correct the `to` of mail that upstream half delivered. To those who got it, it is the same mail. */
function copyIdentity(handoff: Handoff): string {
  return identityOf(handoff, isSubmitId(header(handoff, "id")) ? "to" : undefined);
}

/** Files without an id are told apart by their names alone. Each alike one that was sent accounts for one copy. */
function alikeSentBefore({ name, handoff }: Mail, sent: Place): number {
  if (header(handoff, "id") !== undefined) return 0;
  const others = mailUnder(sent, (other) => !idInName(other) && withoutPrefixes(other) !== withoutPrefixes(name));
  const alike = readSoundMail(others).filter((other) => identityOf(other.handoff) === identityOf(handoff));
  return new Set(alike.map((other) => withoutPrefixes(other.name))).size;
}

/** What a role has ever been given. It lists history, so it serves recovery and other writers' files. */
export class CopyIndex {
  /** In lower case, as macOS compares them. */
  private readonly names = new Set<string>();
  /** By the id in their names; under "" those whose names do not tell. */
  private readonly files = new Map<string, MailFile[]>();
  private readonly identities = new Map<string, Map<string, Mail[]>>();
  /** Unfinished mail, by name. */
  private readonly live = new Map<string, MailFile>();
  private readonly attempts = new Map<string, number>();

  constructor(private readonly role: Role) {
    for (const place of mailFolders(({ isInbox }) => isInbox).flatMap((folder) => placesOf(role, folder))) {
      for (const file of mailUnder(place)) {
        const { name } = file;
        this.names.add(name.toLowerCase());
        if (place.isLive) this.live.set(name, file);
        const group = this.files.get(keyOf(name));
        if (group) group.push(file);
        else this.files.set(keyOf(name), [file]);
      }
    }
  }

  /** A free name is given out only once. Where `isForEach` worker, the others' copies do not count as this one's. */
  stateOf(mail: Mail, deliveryName: string, sent: Place, { suffix, isForEach }: Addressee): CopyState {
    const isOwn = ({ name }: Mail): boolean => !isForEach || (reservedFor(name, this.role.name) ?? suffix) === suffix;
    const plain = copyName(deliveryName, suffix);
    const original = mail.handoff;
    const identity = copyIdentity(original);
    for (const key of new Set([keyOf(deliveryName), header(original, "id") ?? "", ""])) {
      const copies = this.copiesByIdentity(key).get(identity);
      // A worker that was added later is owed nothing of a delivery that was finished.
      const counted =
        isForEach && !hasSameText(mail.path, `${sent.folder}/${mail.name}`) ? copies?.filter(isOwn) : copies;
      const copy = counted?.[alikeSentBefore(mail, sent)];
      if (copy) return { kind: "has", copy };
    }
    for (let attempt = this.attempts.get(plain) ?? 1; ; attempt++) {
      const name = copyName(deliveryName, suffix, attempt);
      const stump = this.live.get(name);
      const isCut = stump !== undefined && isStumpOf(readMail(stump), mail, readSoundMail([fileIn(sent, mail.name)]));
      if (!isCut && this.names.has(name.toLowerCase())) continue;
      this.names.add(name.toLowerCase());
      this.attempts.set(plain, attempt + 1);
      return isCut ? { kind: "cut", stump } : { kind: "lacks", freeName: name };
    }
  }

  private copiesByIdentity(key: string): Map<string, Mail[]> {
    let copies = this.identities.get(key);
    if (!copies) {
      copies = new Map();
      for (const file of this.files.get(key) ?? []) {
        // A copy that cannot be read just now throws, which delays the delivery rather than doubling it.
        const mail = belongsTo(this.role, file) ? readMail(file) : undefined;
        if (!mail || mail.defect !== undefined) continue;
        const identity = copyIdentity(mail.handoff);
        copies.set(identity, [...(copies.get(identity) ?? []), mail]);
      }
      this.identities.set(key, copies);
    }
    return copies;
  }
}

/**
 * Whether `copy` is an empty or cut-off attempt at a copy of `original`. A person may also send a message and then a
 * longer one, so a short body counts only under the original's own name, and unless it is itself among the `sent`.
 */
export function isStumpOf(copy: Mail | BrokenMail | undefined, original: Mail, sent: Mail[]): boolean {
  const handoff = copy?.handoff;
  if (!handoff || !isTruncationOf(handoff, original.handoff)) return false;
  if (handoff.gap === "" || isSubmitId(header(handoff, "id"))) return true;
  return copy.name === original.name && !sent.some((whole) => identityOf(whole.handoff) === identityOf(handoff));
}
