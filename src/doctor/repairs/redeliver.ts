import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import type { Card } from "../../protocol/cards.ts";
import { cardFor } from "../../protocol/cards.ts";
import { allTaskKeysOf, isNonForwarding, recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { header, inboxCopy } from "../../protocol/handoff.ts";
import { deliveryName } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { instantAfter, parseInstant } from "../../protocol/time.ts";
import { readCards } from "../../store/board.ts";
import { CopyIndex } from "../../store/mail/copies.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { modeOf } from "../../store/mail/mail.ts";
import { surveyMail } from "../../store/mail/survey.ts";
import { forgetLoss } from "../../store/shield.ts";
import { makeFolder, writeDurably } from "../../system/fs/durable.ts";
import { isFolder } from "../../system/fs/read.ts";

/**
 * Gives a role whose mailbox was lost the last mail of each task whose card is in its lane. Without a card nothing shows
 * whether mail was finished, and doing work twice is as wrong as not doing it.
 */
function redeliverLost(project: Project, worker: Worker): void {
  const { role } = worker;
  if (!isFolder(worker.worktree)) throw new Error("its worktree is gone; first run: swarmforge init");
  const cards = (readCards(project.root) ?? []).filter(({ lane }) => lane === role.name);
  const [latest, underWay] = [new Map<Card, Mail>(), new Set<Card>()];
  const sentAt = ({ handoff }: Mail): number => parseInstant(header(handoff, "created_at")) ?? 0;
  surveyMail(project, {
    mail(file) {
      if (file.defect !== undefined || isNonForwarding(file.handoff)) return;
      const { handoff, place } = file;
      const isForRole = recipientsOf(handoff).some((name) => findNamed(project.roles, name) === role);
      for (const card of allTaskKeysOf(handoff).flatMap((key) => cardFor(cards, key, key) ?? [])) {
        // The role has it still, or has handed it on and the card is yet to follow.
        if (place.isLive && (isForRole || senderOf(handoff, project.roles) === role)) underWay.add(card);
        const known = latest.get(card);
        if (place.state === "sent" && isForRole && (!known || sentAt(file) > sentAt(known))) latest.set(card, file);
      }
    },
  });
  const originals = new Set([...latest].flatMap(([card, mail]) => (underWay.has(card) ? [] : mail)));
  const index = new CopyIndex(role);
  for (const mail of originals) {
    const state = index.stateOf(mail, deliveryName(mail.name, mail.handoff), mail.place);
    if (state.kind !== "lacks") continue;
    const enqueued_at = instantAfter(header(mail.handoff, "created_at"), Date.now());
    writeDurably(
      role.mailbox.file("inbox/new", state.freeName),
      inboxCopy(mail.handoff, { recipient: role.name, enqueued_at }),
      modeOf(mail),
    );
  }
}

export function restoreMailbox(project: Project, worker: Worker): void {
  for (const other of project.workers) if (other.mailbox === worker.mailbox) redeliverLost(project, other);
  for (const folder of worker.mailbox.standardFolders) makeFolder(folder);
  forgetLoss(project, worker);
}
