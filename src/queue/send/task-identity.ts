// Which tasks a git handoff is about.

import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import type { Card } from "../../protocol/cards.ts";
import { cardFor, DONE_LANE } from "../../protocol/cards.ts";
import { DEFAULT_PRIORITY, priorityOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Request } from "../../protocol/request.ts";
import { missingHeader } from "../../protocol/request.ts";
import { ofKind, uncancelled } from "../../protocol/tasks/duties.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { rejectMarkerPath } from "../../store/board.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { exists } from "../../system/fs/read.ts";
import { quoted } from "../../text/wording.ts";
import type { Assignment } from "../tasks/assignment.ts";
import { locate } from "../tasks/whereabouts.ts";

export interface TaskIdentity {
  task?: string;
  taskId?: string;
  /** The keys of the other tasks that travel along. */
  carries: string[];
  /** The current work that it hands on. */
  items: Mail[];
  /** What it has without a priority of its own. */
  priority: string;
}

export interface Naming extends Assignment {
  project: Project;
  sender: Role;
  current: Mail[];
  /** Problems and notices are added to it. */
  request: Request;
  /** A return takes one task, and leaves the rest of a batch. */
  isReturn: boolean;
}

/** The task that the sender named. */
export function typedTask({ tasks, request }: Pick<Naming, "tasks" | "request">): Task | undefined {
  const key = request.taskId ?? request.task;
  return key === undefined ? undefined : tasks.named(key, request.task);
}

/** The other tasks that the sender completed with this one, and did not hand on either. They still go on together. */
export function droppedWith({ tasks, sender }: Naming, task: Task): Task[] {
  const isAlike = ({ dropped }: Task): boolean => dropped?.role === sender.name && dropped.work === task.dropped?.work;
  return isAlike(task) ? tasks.records.filter((other) => other !== task && isAlike(other)) : [];
}

export function identifyTask(naming: Naming): TaskIdentity {
  const { project, tasks, duties, current, request, isReturn } = naming;
  const isChecked = project.profile.send.tracksTasks;
  const { task: name, taskId } = isChecked ? checkedName(naming) : request;
  const task = typedTask({ tasks, request: { ...request, task: name, taskId } });
  if (!task) return { carries: [], items: current, priority: DEFAULT_PRIORITY };
  const [inHand] = ofKind(duties, "open");
  // A machine that has joined has only the cards of its own work, and the home judges the rest.
  if (!isChecked && tasks.cards && !tasks.cardOf(task) && (inHand || !project.placement.joined)) {
    const advice = inHand
      ? `Your task is ${quoted(inHand.name)}: submit again with that name.`
      : "To see the cards, run: swarmforge board";
    request.notices.push(`The board has no card ${quoted(task.name)}, so this handoff will fail. ${advice}`);
  }

  const own = duties.filter((duty) => duty.task.id === task.id);
  const takesAll = isChecked || own.length > 0 || (current[0]?.place.isBatch === true && !task.dropped);
  const others = takesAll && !isReturn ? ofKind(duties, "open", (duty) => !own.includes(duty)) : [];
  const mates = droppedWith(naming, task);
  const handedOn = new Set([task, ...others.map((duty) => duty.task)].map(({ id }) => id));
  const items = new Set(duties.flatMap((duty) => (handedOn.has(duty.task.id) ? duty.item : [])));
  const priorities = [...items].map(({ handoff }) => priorityOf(handoff)).sort();
  return {
    task: name,
    taskId,
    carries: [...others.map(({ key }) => key), ...(isReturn ? [] : mates.map(({ id }) => id))],
    items: isChecked && !isReturn ? uncancelled(current, duties) : [...items],
    priority: priorities[0] ?? task.legs.at(-1)?.priority ?? DEFAULT_PRIORITY,
  };
}

/** The draft's id, the current work's task, the card of that name, or the lane's only card. */
function checkedName(naming: Naming): Pick<Request, "task" | "taskId"> {
  const { project, tasks, duties, request, isReturn } = naming;
  const [open, typed] = [ofKind(duties, "open"), typedTask(naming)];
  const top = (isReturn && open.find((duty) => duty.task.id === typed?.id)) || open[0] || duties[0];
  const card = tasks.cards?.find(({ name }) => name === request.task) ?? (top ? undefined : onlyCardInLane(naming));
  let { task, taskId } = request;
  if (taskId === undefined && top) [taskId, task] = [top.key, header(top.item.handoff, "task") ? top.name : task];
  else if (taskId === undefined) [taskId, task] = card ? [card.id, card.name] : [task, task];

  const problem = (message: string): void => void request.problems.push({ message });
  if (task === undefined) {
    if (!request.problems.some(({ message }) => message.includes("'task'")))
      request.problems.push(missingHeader("task", "git_handoff"));
  } else if (top && taskId !== top.key) {
    problem(
      `Handoff task_id ${quoted(taskId ?? "")} does not match current in-process task_id ${quoted(top.key)}. Leave task_id out.`,
    );
  } else if (tasks.cards) {
    const fault = cardFault(project, cardFor(tasks.cards, taskId, task), taskId ?? task);
    if (fault) problem(fault);
  }
  if (request.task !== undefined && task !== request.task) {
    request.notices.push(
      `The task is sent as ${quoted(task ?? "")}, your current one, not as ${quoted(request.task)}.`,
    );
  }
  return { task, taskId };
}

/** Unless the sender cannot have worked on it, as its mail has yet to be sent or claimed. */
function onlyCardInLane({ project, sender, tasks }: Naming): Card | undefined {
  const inLane = tasks.cards?.filter((card) => card.lane === sender.name && !tasks.forCard(card).cancelled);
  const [card, second] = inLane ?? [];
  if (!card || second) return undefined;
  const task = tasks.forCard(card);
  return task.waits || locate(project, tasks, [task]).get(task.id)?.state === "queued" ? undefined : card;
}

export const doneMessage = (name: string): string => `Task ${quoted(name)} is done and cannot accept new handoffs.`;

function cardFault(project: Project, card: Card | undefined, key: string): string | undefined {
  if (!card)
    return `Handoff task_id ${quoted(key)} is not a current board task. Name one that 'swarmforge board' shows.`;
  if (card.lane === DONE_LANE) return doneMessage(card.name);
  const rejected = exists(rejectMarkerPath(project.root, card.name) ?? "");
  return rejected ? `Task ${quoted(card.name)} is rejected and must be retried before handoff.` : undefined;
}
