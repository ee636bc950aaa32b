import { mailFolders } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import type { Card } from "../../protocol/cards.ts";
import { DONE_LANE } from "../../protocol/cards.ts";
import { allTaskKeysOf, followedIdsOf, recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { isTaskMail } from "../../protocol/tasks/tasks.ts";
import { parseInstant } from "../../protocol/time.ts";
import { copiesIn } from "../../store/mail/inbox.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { compareText, shellWord } from "../../text/wording.ts";

/** The tasks that a delivery takes along, and the lane for their cards. A note leaves its card where it is. */
export type BoardMove = { tasks: Task[]; lane: string | undefined; fault?: undefined } | { fault: string };

export function laneAfter({ pipeline, roles }: Project, handoff: Handoff): string | undefined {
  const course = courseOf(handoff, pipeline);
  if (course === undefined || course === "reverse") return undefined;
  return course === "finished" ? DONE_LANE : findNamed(roles, recipientsOf(handoff)[0])?.name;
}

/** What delivering this handoff does to its tasks. */
export function boardMoveFor(project: Project, handoff: Handoff, tasks: Tasks, movedInBurst: Set<string>): BoardMove {
  const lane = laneAfter(project, handoff);
  const [own, ...carried] = courseOf(handoff, project.pipeline) === "reverse" ? [] : tasks.of(handoff);
  if (!own) return { tasks: [], lane };
  const name = header(handoff, "task");
  const isKnown = (task: Task): boolean => !tasks.cards || tasks.cardOf(task) !== undefined;
  if (lane !== undefined && name !== undefined && !own.cancelled && !isKnown(own)) {
    return {
      fault: `Unknown task name: ${name}. Make its card with: swarmforge board create ${shellWord(name)} ${shellWord(lane)}`,
    };
  }
  // A card that was deleted while it was carried is no reason to fail the rest.
  const moving = [own, ...carried].filter(
    (task) =>
      !task.cancelled &&
      isKnown(task) &&
      isTaskMail(handoff, task, tasks) &&
      (lane !== undefined || !tasks.isDone(task)),
  );
  if (lane !== DONE_LANE || followedIdsOf(handoff).length > 0) return { tasks: moving, lane };
  const ids = new Set([...moving.map(({ id }) => id), ...movedInBurst]);
  return { tasks: [...moving, ...unlistedBatch(project, handoff, tasks, ids)], lane };
}

/**
 * Upstream's handoff names one task of a batch, so its daemon also finishes the other cards that the last role has
 * taken up. Ours lists its tasks, and then this is only for cards whose mail we never saw.
 */
function unlistedBatch({ pipeline: { last } }: Project, handoff: Handoff, tasks: Tasks, moved: Set<string>): Task[] {
  const mayBePart = ({ id, dropped, cancelled, legs }: Task): boolean =>
    !moved.has(id) && !dropped && !cancelled && (legs.length === 0 || !header(handoff, "course"));
  const cards = tasks.cards?.filter((card) => card.lane === last?.name && mayBePart(tasks.forCard(card))) ?? [];
  const worked = last ? workedOn(last, cards, parseInstant(header(handoff, "created_at"))) : [];
  return worked.map((card) => tasks.forCard(card));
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
