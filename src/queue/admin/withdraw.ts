import type { Mailbox } from "../../project/layout.ts";
import type { Project, Role } from "../../project/project.ts";
import { cardFor, DONE_LANE } from "../../protocol/cards.ts";
import { allTaskKeysOf, recipientsOf } from "../../protocol/fields.ts";
import { findRole } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { withoutPrefixes } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { instant } from "../../protocol/time.ts";
import { readCards } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { currentWork, waitingNames } from "../../store/mail/inbox.ts";
import { filesMatching } from "../../store/mail/lookup.ts";
import { freeArchivePath, freeInboxPath, type Mail, nameOf, readSoundMail } from "../../store/mail/mail.ts";
import { heldPaths, scanOutboxes } from "../../store/mail/outboxes.ts";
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
}

interface Place {
  path: string;
  mailbox: Mailbox;
  /** Set for a copy. */
  role?: Role;
  claimed?: boolean;
}

function livePlaces(project: Project): Place[] {
  const copies = project.roles.flatMap((role) => {
    const { mailbox } = role;
    const waiting = waitingNames(role).map((name) => ({ path: mailbox.file("inbox/new", name), mailbox, role }));
    return [
      ...waiting,
      ...currentWork(role).flatMap(({ files }) => files.map((path) => ({ path, mailbox, role, claimed: true }))),
    ];
  });
  const held = heldPaths(project).map((path) => ({ path, mailbox: project.mailbox }));
  return [...scanOutboxes(project.mailboxes).offers, ...held, ...failedFiles(project), ...copies];
}

/** Takes back every unclaimed file of one handoff: queued, held, failed or delivered. */
export function withdraw(project: Project, query: string): Withdrawal {
  return withQueue(project.root, () => {
    const all = livePlaces(project);
    const matching = new Set(
      filesMatching(
        query,
        all.map(({ path }) => path),
      ),
    );
    const places = all.filter(({ path }) => matching.has(path));
    const claimedBy = places.flatMap(({ claimed, role }) => (claimed && role ? [role.name] : []));
    const free = places.filter(({ claimed }) => !claimed);
    if (free.length === 0) throw tooLate(query, claimedBy);

    const set: OwnedBy<"withdraw"> = { withdrawn_at: instant(Date.now()) };
    const moves = free.map(({ path, mailbox, role }) => {
      const name = withoutPrefixes(nameOf(path));
      const to = role
        ? freeInboxPath(mailbox.folder("inbox/withdrawn"), name)
        : freeArchivePath(mailbox.folder("withdrawn"), nameOf(path));
      return { do: "move" as const, path, to, set };
    });
    const originals = free.filter(({ role }) => !role);
    const leftovers = originals.flatMap(({ path, mailbox }) => [
      voucherPath(mailbox, nameOf(path)),
      ...reasonPaths(path, mailbox),
    ]);
    const copies = readSoundMail(free.flatMap(({ path, role }) => (role ? [path] : [])));
    takeAllOrNone(project.root, [
      ...moves,
      ...leftovers.filter(exists).map((path): Step => ({ do: "remove", path })),
      ...cardsBack(
        project,
        copies,
        all.filter((place) => !free.includes(place)),
      ),
    ]);
    return { withdrawn: moves.map(({ to }) => to), claimedBy };
  });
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
function cardsBack(project: Project, copies: Mail[], staying: Place[]): Step[] {
  const cards = readCards(project.root) ?? [];
  const updated = instant(Date.now());
  const changes = copies.flatMap(({ handoff }) => {
    const [sender, first] = [senderOf(handoff, project.roles), findRole(project.roles, recipientsOf(handoff)[0])?.name];
    const lane = laneAfter(project, handoff, first);
    if (!sender || lane === DONE_LANE || lane !== header(handoff, "recipient")) return [];
    const others = readSoundMail(
      cards.length > 0 ? staying.flatMap(({ path, role }) => (role?.name === lane ? path : [])) : [],
    );
    const kept = new Set(others.flatMap((other) => allTaskKeysOf(other.handoff)));
    const moved = allTaskKeysOf(handoff)
      .filter((key) => !kept.has(key))
      .flatMap((key) => cardFor(cards, key, key) ?? [])
      .filter((card) => card.lane === lane);
    return moved.map(({ id }) => ({ edit: id, set: { lane: sender.name, updated } }));
  });
  return changes.length > 0 ? [{ do: "cards", changes }] : [];
}
