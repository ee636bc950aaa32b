import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { type Card, cardNamed, cardNameProblem, DONE_LANE, newTaskId } from "../../protocol/cards.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { finishOf } from "../../protocol/tasks/task.ts";
import type { TaskChange } from "../../protocol/tasks/tasks.ts";
import { retirementOf } from "../../protocol/tasks/tasks.ts";
import { instant } from "../../protocol/time.ts";
import { cardTextPath, changeCards, readCards, rejectMarkerPath } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { unfinishedFiles } from "../../store/mail/unfinished.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { isFolder, lstatIfAny, MIB, readText } from "../../system/fs/read.ts";
import { withFinalNewline } from "../../text/lines.ts";
import { hasControlCharacter, oneLine, quoted } from "../../text/wording.ts";
import { recordSteps } from "../tasks/steps.ts";

/** Upstream's board script exits 1 for every error, and its dashboard relies on that. */
export function boardError(message: string): Failure {
  return new Failure("usage", "board", message);
}

function cell(what: string, value: string | undefined): string {
  const text = value?.trim() ?? "";
  if (text === "") throw boardError(`Missing ${what}`);
  if (hasControlCharacter(text)) throw boardError(`The ${what} cannot hold a tab or a line break: ${oneLine(text)}`);
  return text;
}

export interface NewCard {
  name?: string;
  lane?: string;
  text?: string;
  taskId?: string;
}

export interface NewCardResult {
  card: Card;
  notices: string[];
}

/** The card's row comes last. `complete` fills in its record. Only upstream's prompts look for a document. */
export function planCard(
  root: string,
  wanted: NewCard,
  hasDocument: boolean,
  complete: (task: Task) => Task = (task) => task,
): NewCardResult & { steps: Step[] } {
  const now = Date.now();
  const name = wanted.name?.trim() ?? "";
  const problem = cardNameProblem(name);
  if (problem) throw boardError(problem);
  const lane = cell("lane", wanted.lane);
  if (Buffer.byteLength(wanted.text ?? "") > MIB) throw boardError("The text is larger than the limit of 1 MiB.");
  const id = wanted.taskId?.trim() ? cell("task ID", wanted.taskId) : newTaskId(name, now);
  const tasks = readTasks(root);
  const cards = tasks.cards ?? [];
  if (cardNamed(cards, name)) throw boardError(`Duplicate task name: ${name}`);
  if (cards.some((card) => card.id === id)) throw boardError(`Duplicate task ID: ${id}`);

  const card: Card = { name, lane, created: instant(now), updated: instant(now), id, audits: 0 };
  const { steps, notices } = hasDocument ? planDocument(root, name, wanted.text) : { steps: [] as Step[], notices: [] };
  const path = cardTextPath(root, name) ?? "";
  // A text that a killed command left must not become this card's.
  steps.push(wanted.text === undefined ? { do: "remove", path } : { do: "write", path, text: wanted.text });
  // Mail that names the task would be taken for a namesake's, which has no card or has lost it.
  const namesake = tasks.find(name);
  const retiring = namesake ? retirementOf(namesake, now) : [];
  steps.push(...recordSteps([...retiring, { put: complete({ id, name, legs: [] }) }]));
  return { card, notices, steps: [...steps, { do: "cards", changes: [{ add: card }] }] };
}

function planDocument(root: string, name: string, cardText: string = ""): { steps: Step[]; notices: string[] } {
  const [path, text] = [`${root}/tasks/${name}.md`, `# ${name}\n\n${withFinalNewline(cardText)}`];
  if (lstatIfAny(path) === undefined && (isFolder(`${root}/tasks`) || !lstatIfAny(`${root}/tasks`)))
    return { steps: [{ do: "write", path, text }], notices: [] };
  // Whatever is there is a person's, even if it is not text and cannot be compared.
  const isSame = bestEffort(() => readText(path)) === text;
  return {
    steps: [],
    notices: isSame ? [] : [`${path} was not written, as something else is there. The card has its own text.`],
  };
}

/** Mail knows a task by its name, so a new card would bring a cancelled namesake's mail back to life. */
export function refuseLiveNamesake(project: Project, name: string = ""): void {
  const tasks = readTasks(project.root);
  const namesake = tasks.find(name.trim());
  if (!namesake?.cancelled || tasks.cardOf(namesake)) return;
  const hasIt = ({ handoff }: Mail): boolean => tasks.isIn(handoff, namesake);
  const holder = unfinishedFiles(project).find((file) => readSoundMail([file]).some(hasIt));
  if (holder)
    throw boardError(
      `The cancelled task ${quoted(namesake.name)} still has mail${holder.owner ? ` with ${holder.owner.name}` : ""}. Wait until that is completed, or choose another name.`,
    );
}

export function createCard(root: string, wanted: NewCard): NewCardResult {
  const { card, notices, steps } = planCard(root, wanted, true);
  takeAllOrNone(root, steps);
  return { card, notices };
}

export function soleMaster(project: Project): Role {
  const [master, second] = project.pipeline.masters;
  if (!master || second) throw boardError("Config must name exactly one master worktree");
  return master;
}

function namedCard(root: string, name: string | undefined): { card: Card; task: Task } {
  const [wanted, tasks] = [cell("task name", name), readTasks(root)];
  const card = cardNamed(tasks.cards ?? [], wanted);
  if (!card) throw boardError(`Unknown task name: ${wanted}`);
  return { card, task: tasks.forCard(card) };
}

/** A card that a person moves to `done` counts as merged. One that a person takes from there starts afresh. */
export function moveCard(root: string, name: string | undefined, lane: string | undefined): Card {
  cell("task name", name);
  const set = { lane: cell("lane", lane), updated: instant(Date.now()) };
  const { card, task } = namedCard(root, name);
  if (task.cancelled) throw boardError(`Task ${quoted(card.name)} is cancelled. Its card can only be deleted.`);
  const isReopened = card.lane === DONE_LANE || finishOf(task) !== undefined;
  const changes: TaskChange[] =
    set.lane === DONE_LANE
      ? [{ forget: card.id }]
      : isReopened
        ? [{ put: { id: card.id, name: card.name, legs: [] } }]
        : [];
  takeAllOrNone(root, [{ do: "cards", changes: [{ edit: card.id, set }] }, ...recordSteps(changes)]);
  return { ...card, ...set };
}

/** A cancelled task's record stays, so that its mail and its commits still go nowhere. */
export function deleteCard(root: string, name: string | undefined): Card {
  const { card, task } = namedCard(root, name);
  const files = [cardTextPath(root, card.name), task.cancelled && rejectMarkerPath(root, card.name)];
  takeAllOrNone(root, [
    { do: "cards", changes: [{ drop: card.id }] },
    ...recordSteps(task.cancelled ? [] : retirementOf(task, Date.now())),
    ...files.flatMap((path): Step[] => (path ? [{ do: "remove", path }] : [])),
  ]);
  return card;
}

/** Does nothing where there is no board. */
export function incrementAudit(root: string, taskId: string | undefined): Card | undefined {
  const id = cell("task ID", taskId);
  const cards = readCards(root);
  if (!cards) return undefined;
  const card = cards.find((candidate) => candidate.id === id);
  if (!card) throw boardError(`Unknown task ID: ${id}`);
  changeCards(root, [{ edit: id, set: { audits: card.audits + 1 } }]);
  return { ...card, audits: card.audits + 1 };
}
