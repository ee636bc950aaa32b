import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { type Card, cardFor, DONE_LANE } from "../../protocol/cards.ts";
import { allTaskKeysOf, taskKeyOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { missingHeader, type Request } from "../../protocol/request.ts";
import { readCards } from "../../store/board.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { exists } from "../../system/fs/read.ts";
import { quoted } from "../../text/wording.ts";

export interface TaskIdentity {
  task?: string;
  taskId?: string;
  /** The other tasks of the sender's current work, which travel along. */
  carries: string[];
}

/** Which task a git handoff is about: the draft's id, the current work's, a card of that name, or the lane's only card. */
export function identifyTask(project: Project, sender: Role, current: Mail[], request: Request): TaskIdentity {
  const cards = readCards(project.root);
  const top = current.find(({ handoff }) => taskKeyOf(handoff))?.handoff;
  const currentKey = top && taskKeyOf(top);
  const lane = cards?.filter((card) => card.lane === sender.name) ?? [];
  const card = cards?.find(({ name }) => name === request.task) ?? (lane.length === 1 ? lane[0] : undefined);

  let { task, taskId } = request;
  if (taskId === undefined && top) [taskId, task] = [currentKey, header(top, "task") ?? task];
  else if (taskId === undefined) [taskId, task] = card ? [card.id, card.name] : [task, task];

  const problem = (message: string): void => void request.problems.push({ message });
  if (task === undefined) {
    if (!request.problems.some(({ message }) => message.includes("'task'")))
      request.problems.push(missingHeader("task", "git_handoff"));
  } else if (currentKey !== undefined && taskId !== currentKey) {
    problem(
      `Handoff task_id ${quoted(taskId ?? "")} does not match current in-process task_id ${quoted(currentKey)}. Leave task_id out.`,
    );
  } else if (cards) {
    const fault = cardFault(project, cardFor(cards, taskId, task), taskId ?? task);
    if (fault) problem(fault);
  }
  if (request.task !== undefined && task !== request.task) {
    request.notices.push(
      `The task is sent as ${quoted(task ?? "")}, your current one, not as ${quoted(request.task)}.`,
    );
  }
  const carries = new Set(current.flatMap(({ handoff }) => allTaskKeysOf(handoff)));
  return { task, taskId, carries: [...carries].filter((key) => key !== taskId) };
}

function cardFault(project: Project, card: Card | undefined, key: string): string | undefined {
  if (!card)
    return `Handoff task_id ${quoted(key)} is not a current board task. Name one that 'swarmforge board' shows.`;
  if (card.lane === DONE_LANE) return `Task ${quoted(card.name)} is done and cannot accept new handoffs.`;
  const rejected = exists(`${statePath(project.root, "notify")}/reject-${card.name}`);
  return rejected ? `Task ${quoted(card.name)} is rejected and must be retried before handoff.` : undefined;
}

/** Where tasks are not checked on submit, the daemon still needs a card for each. */
export function missingCardNotice({ root }: Project, key: string, task: string): string[] {
  if (cardFor(readCards(root) ?? [], key, task)) return [];
  return [`The board has no card ${quoted(task)}, so this handoff will fail. To see the cards, run: swarmforge board`];
}
