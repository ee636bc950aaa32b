import { type Role, sharingName } from "../../project/project.ts";
import { isTruncationOf } from "../../protocol/bodies.ts";
import { type Handoff, header, identityOf } from "../../protocol/handoff.ts";
import { copyName, idInName, isSubmitId } from "../../protocol/names.ts";
import { exists } from "../../system/fs/read.ts";
import { belongsTo } from "./inbox.ts";
import { type BrokenMail, handoffsUnder, type Mail, nameOf, readMail, readSoundMail } from "./mail.ts";

/** In the order in which mail moves, so that a file which another writer is moving is seen at least once. */
const COPY_FOLDERS = ["inbox/new", "inbox/in_process", "inbox/completed", "inbox/withdrawn"] as const;

/** Three lookups, however long the history. */
export function isNameInUse(role: Role, name: string): boolean {
  return COPY_FOLDERS.slice(0, 3).some((folder) => exists(role.mailbox.file(folder, name)));
}

export type CopyState =
  | { kind: "has"; copy: Mail }
  /** An earlier writer died in the middle of this copy. */
  | { kind: "cut"; path: string }
  | { kind: "lacks"; freeName: string };

const keyOf = (name: string): string => idInName(name) ?? "";

/** An operator may correct the `to` of mail that upstream half delivered. To those who got it, it is the same mail. */
function copyIdentity(handoff: Handoff): string {
  return identityOf(handoff, isSubmitId(header(handoff, "id")) ? "to" : undefined);
}

/** What a role has ever been given. It lists history, so it serves recovery and other writers' files. */
export class CopyIndex {
  /** In lower case, as macOS compares them. */
  private readonly names = new Set<string>();
  /** By the id in their names; under "" those whose names do not tell. */
  private readonly paths = new Map<string, string[]>();
  private readonly identities = new Map<string, Map<string, Mail>>();
  /** The paths of unfinished mail, by name. */
  private readonly live = new Map<string, string>();
  private readonly attempts = new Map<string, number>();

  constructor(private readonly role: Role) {
    for (const [index, folder] of COPY_FOLDERS.entries()) {
      for (const path of handoffsUnder(role.mailbox.folder(folder))) {
        const name = nameOf(path);
        this.names.add(name.toLowerCase());
        if (index < 2) this.live.set(name, path);
        const group = this.paths.get(keyOf(name));
        if (group) group.push(path);
        else this.paths.set(keyOf(name), [path]);
      }
    }
  }

  /** A free name is given out only once. */
  stateOf(mail: Mail, deliveryName: string, sentFolder: string): CopyState {
    const original = mail.handoff;
    const identity = copyIdentity(original);
    for (const key of new Set([keyOf(deliveryName), header(original, "id") ?? "", ""])) {
      const copy = this.copiesByIdentity(key).get(identity);
      if (copy) return { kind: "has", copy };
    }
    for (let attempt = this.attempts.get(deliveryName) ?? 1; ; attempt++) {
      const name = copyName(deliveryName, sharingName(this.role), attempt);
      const path = this.live.get(name);
      const isCut =
        path !== undefined && isStumpOf(readMail(path), mail, readSoundMail([`${sentFolder}/${mail.name}`]));
      if (!isCut && this.names.has(name.toLowerCase())) continue;
      this.names.add(name.toLowerCase());
      this.attempts.set(deliveryName, attempt + 1);
      return isCut ? { kind: "cut", path } : { kind: "lacks", freeName: name };
    }
  }

  private copiesByIdentity(key: string): Map<string, Mail> {
    let copies = this.identities.get(key);
    if (!copies) {
      copies = new Map();
      for (const path of this.paths.get(key) ?? []) {
        // A copy that cannot be read just now throws, which delays the delivery rather than doubling it.
        const mail = belongsTo(this.role, path) ? readMail(path) : undefined;
        if (mail && mail.defect === undefined) copies.set(copyIdentity(mail.handoff), mail);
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
