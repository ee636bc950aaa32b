import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { hasGeneratedBody, isCutOff } from "../../protocol/bodies.ts";
import { header, inboxCopy } from "../../protocol/handoff.ts";
import {
  copyName,
  deliveryName,
  idInName,
  reservedFor,
  withoutAttempt,
  withoutPrefixes,
  withoutSharing,
} from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { instantAfter } from "../../protocol/time.ts";
import { isStumpOf } from "../../store/mail/copies.ts";
import { type BrokenMail, fileIn, type Mail, modeOf, readSoundMail } from "../../store/mail/mail.ts";
import { markWorkUnseen } from "../../store/mail/marks.ts";
import { scanOutboxes } from "../../store/mail/outboxes.ts";
import { setAside } from "../../store/mail/set-aside.ts";
import { writeDurably } from "../../system/fs/durable.ts";
import { exists } from "../../system/fs/read.ts";

/** The sender's file that `copy` is a stump of. It looks names up, and never lists `sent/`. */
function originalOfStump(project: Project, role: Role, copy: Mail | BrokenMail): Mail | undefined {
  if (!copy.handoff) return undefined;
  const name = withoutAttempt(withoutPrefixes(copy.name));
  const names = new Set([name, withoutSharing(name, role.name), `${header(copy.handoff, "id")}.handoff`]);
  const sender = senderOf(copy.handoff, project.roles);
  const mailboxes = sender ? [...new Set([sender.mailbox, project.mailbox])] : project.mailboxes;
  const offered = scanOutboxes(mailboxes).offers.filter((offer) => names.has(offer.name));
  const sent = mailboxes.flatMap((mailbox) => [...names].map((known) => fileIn(mailbox.place("sent"), known)));
  const delivered = readSoundMail(sent.filter(({ path }) => exists(path)));
  return [...readSoundMail(offered), ...delivered].find((original) => {
    const expected = deliveryName(original.name, original.handoff);
    const isItsName = [expected, copyName(expected, reservedFor(name, role.name))].includes(name);
    return isItsName && isStumpOf(copy, original, delivered) && !isCutOff(original.handoff);
  });
}

export interface Damage {
  /** A phrase that follows the file's name. */
  defect: string;
  original?: Mail;
}

/** Why an inbox file must not be served, if it must not. */
export function damageOf(project: Project, role: Role, copy: Mail | BrokenMail): Damage | undefined {
  if (copy.defect === undefined && hasGeneratedBody(copy.handoff)) return undefined;
  const original = originalOfStump(project, role, copy);
  if (copy.defect !== undefined) return { defect: copy.defect, original };
  const endsInHeaders = copy.handoff.gap === "" && !header(copy.handoff, "to") && idInName(copy.name);
  return original || endsInHeaders || isCutOff(copy.handoff) ? { defect: "is cut off", original } : undefined;
}

/** Rebuilds a damaged inbox file from its original, or else sets it aside. Says which. */
export function repairCopy(role: Role, copy: Mail | BrokenMail, { defect, original }: Damage): string {
  if (!original) {
    const kept = setAside(
      copy.path,
      copy.place.mailbox,
      "set_aside",
      `${copy.name} ${defect}, and no original was found`,
    );
    return `${copy.name} ${defect}. It was set aside as ${kept}.`;
  }
  const enqueued_at = instantAfter(header(original.handoff, "created_at"), Date.now());
  markWorkUnseen(copy);
  writeDurably(copy.path, inboxCopy(original.handoff, { recipient: role.name, enqueued_at }), modeOf(original));
  return `${copy.name} ${defect}. It was rebuilt from ${original.path}.`;
}
