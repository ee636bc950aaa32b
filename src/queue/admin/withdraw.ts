import { mailFolders } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { cardFor, DONE_LANE } from "../../protocol/cards.ts";
import { allTaskKeysOf, recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { withoutPrefixes } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { instant } from "../../protocol/time.ts";
import { readCards } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { freeArchivePath, freeInboxPath } from "../../store/mail/free-paths.ts";
import { copiesIn } from "../../store/mail/inbox.ts";
import { filesMatching, taskOf } from "../../store/mail/lookup.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { heldFiles, scanOutboxes } from "../../store/mail/outboxes.ts";
import { failedFiles, reasonPaths } from "../../store/mail/set-aside.ts";
import { voucherPath } from "../../store/mail/vouchers.ts";
import { Failure } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import { quoted, shellWord } from "../../text/wording.ts";
import { laneAfter } from "../board/moves.ts";

export interface Withdrawal {
  /** Where the files are kept. */
  withdrawn: string[];
  /** Roles that are working on their copy, and keep it. */
  claimedBy: string[];
  task?: string;
}

/** `owner` is the role whose copy it is. */
type OwnedFile = MailFile & { owner?: Role };

function unfinishedFiles(project: Project): OwnedFile[] {
  const folders = mailFolders(({ isInbox, isLive }) => isInbox && isLive);
  const copies = project.roles.flatMap((owner) =>
    folders.flatMap((folder) => copiesIn(owner, folder)).map((file) => ({ ...file, owner })),
  );
  return [...scanOutboxes(project.mailboxes).offers, ...heldFiles(project), ...failedFiles(project), ...copies];
}

/** Takes back every unclaimed file of one handoff: queued, held, failed or delivered. */
export function withdrawMail(project: Project, query: string): Withdrawal {
  const all = unfinishedFiles(project);
  const matching = filesMatching(query, all);
  const claimedBy = matching.flatMap(({ place, owner }) => (place.state === "in_process" && owner ? owner.name : []));
  const free = matching.filter(({ place }) => place.state !== "in_process");
  if (free.length === 0) throw tooLate(query, claimedBy);

  const set: OwnedBy<"withdraw"> = { withdrawn_at: instant(Date.now()) };
  const moves = free.map(({ path, name, place: { mailbox, isInbox } }) => {
    const to = isInbox
      ? freeInboxPath(mailbox.folder("inbox/withdrawn"), withoutPrefixes(name))
      : freeArchivePath(mailbox.folder("withdrawn"), name);
    return { do: "move" as const, path, to, set };
  });
  const originals = free.filter(({ place }) => !place.isInbox);
  const leftovers = originals.flatMap((file) => [voucherPath(file.place.mailbox, file.name), ...reasonPaths(file)]);
  const copies = readSoundMail(free.filter(({ place }) => place.isInbox));
  const task = taskOf(free);
  const staying = all.filter((file) => !free.includes(file));
  takeAllOrNone(project.root, [
    ...moves,
    ...leftovers.filter(exists).map((path): Step => ({ do: "remove", path })),
    ...cardsBack(project, copies, staying),
  ]);
  return { withdrawn: moves.map(({ to }) => to), claimedBy, task };
}

function tooLate(query: string, claimedBy: string[]): Failure {
  const [role] = claimedBy;
  if (!role)
    return new Failure(
      "refused",
      "unknown-handoff",
      `No unclaimed handoff matches ${quoted(query)}. To find it, run: swarmforge trace ${shellWord(query)}`,
    );
  return new Failure(
    "refused",
    "already-claimed",
    `${claimedBy.join(" and ")} already claimed it. To take it back anyway, first run: swarmforge release --role ${role}`,
  );
}

/** Cards that this mail took to a lane return to the sender's, unless mail that stays there is about them too. */
function cardsBack(project: Project, copies: Mail[], staying: OwnedFile[]): Step[] {
  const cards = readCards(project.root) ?? [];
  const updated = instant(Date.now());
  const changes = copies.flatMap(({ handoff }) => {
    const [sender, first] = [
      senderOf(handoff, project.roles),
      findNamed(project.roles, recipientsOf(handoff)[0])?.name,
    ];
    const lane = laneAfter(project, handoff, first);
    if (!sender || lane === DONE_LANE || lane !== header(handoff, "recipient")) return [];
    const others = readSoundMail(cards.length > 0 ? staying.filter(({ owner }) => owner?.name === lane) : []);
    const kept = new Set(others.flatMap((other) => allTaskKeysOf(other.handoff)));
    const moved = allTaskKeysOf(handoff)
      .filter((key) => !kept.has(key))
      .flatMap((key) => cardFor(cards, key, key) ?? [])
      .filter((card) => card.lane === lane);
    return moved.map(({ id }) => ({ edit: id, set: { lane: sender.name, updated } }));
  });
  return changes.length > 0 ? [{ do: "cards", changes }] : [];
}
