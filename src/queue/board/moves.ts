import { mailFolders } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { type Card, cardFor, DONE_LANE } from "../../protocol/cards.ts";
import { allTaskKeysOf, carriedKeysOf, isGitHandoff, isNonForwarding, taskKeyOf } from "../../protocol/fields.ts";
import { type Handoff, header } from "../../protocol/handoff.ts";
import { senderOf } from "../../protocol/routing.ts";
import { parseInstant } from "../../protocol/time.ts";
import { copiesIn } from "../../store/mail/inbox.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { compareText, shellWord } from "../../text/wording.ts";

export type BoardMove = { cards: Card[]; lane: string; fault?: undefined } | { fault: string };

/** The lane to which delivering this handoff takes its cards, if it moves any. */
export function laneAfter(project: Project, handoff: Handoff, firstRecipient: string | undefined): string | undefined {
  if (!isGitHandoff(handoff) || taskKeyOf(handoff) === undefined) return undefined;
  if (senderOf(handoff, project.roles) === project.pipeline.last) return DONE_LANE;
  return isNonForwarding(handoff) ? undefined : firstRecipient;
}

/** What delivering this handoff does to the board. */
export function boardMoveFor(
  project: Project,
  handoff: Handoff,
  firstRecipient: string | undefined,
  cards: Card[],
  movedInBurst: Set<Card>,
): BoardMove | undefined {
  const lane = laneAfter(project, handoff, firstRecipient);
  if (lane === undefined) return undefined;
  const [key = "", task] = [taskKeyOf(handoff), header(handoff, "task")];
  const own = cardFor(cards, key, task);
  if (!own) {
    if (task === undefined) return undefined;
    return {
      fault: `Unknown task name: ${task}. Make its card with: swarmforge board create ${shellWord(task)} ${shellWord(lane)}`,
    };
  }
  // A card that was deleted while it was carried is no reason to fail the rest.
  const moving = new Set([own, ...carriedKeysOf(handoff).flatMap((carried) => cardFor(cards, carried) ?? [])]);
  const last = project.pipeline.last;
  if (lane === DONE_LANE && last) {
    const others = cards.filter((card) => card.lane === last.name && !moving.has(card) && !movedInBurst.has(card));
    for (const card of workedOn(last, others, parseInstant(header(handoff, "created_at")))) moving.add(card);
  }
  return { cards: [...moving], lane };
}

/** Those of `cards` that the role had taken up by `until`. History is read only for a card with no live mail. */
function workedOn(role: Role, cards: Card[], until: number | undefined): Card[] {
  const unplaced = new Set(cards);
  const worked: Card[] = [];
  for (const folder of mailFolders(({ isInbox, isStandard }) => isInbox && isStandard)) {
    if (unplaced.size === 0) break;
    for (const file of copiesIn(role, folder).sort((a, b) => compareText(b.path, a.path))) {
      for (const { handoff } of unplaced.size > 0 ? readSoundMail([file]) : []) {
        const keys = allTaskKeysOf(handoff);
        const isLater = (parseInstant(header(handoff, "dequeued_at")) ?? 0) > (until ?? Number.POSITIVE_INFINITY);
        for (const card of unplaced) {
          if (!keys.includes(card.id) && !keys.includes(card.name)) continue;
          unplaced.delete(card);
          if (folder !== "inbox/new" && !isLater) worked.push(card);
        }
      }
    }
  }
  return worked;
}
