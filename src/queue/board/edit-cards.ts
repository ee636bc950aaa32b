import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { type Card, cardNamed, cardNameProblem, newTaskId } from "../../protocol/cards.ts";
import { DEFAULT_PRIORITY } from "../../protocol/fields.ts";
import { composeHandoff } from "../../protocol/handoff.ts";
import { fitName, nameSlug } from "../../protocol/names.ts";
import { instant, microStamp } from "../../protocol/time.ts";
import { type CardChange, changeCards, readCards } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { takeStamp } from "../../store/mail/sequence.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { exists, isFolder, lstatIfAny, MIB, readText } from "../../system/fs/read.ts";
import { hasControlCharacter, oneLine } from "../../text/wording.ts";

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

const withFinalNewline = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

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

function planCard(root: string, wanted: NewCard, now: number): NewCardResult & { steps: Step[] } {
  const name = wanted.name?.trim() ?? "";
  const problem = cardNameProblem(name);
  if (problem) throw boardError(problem);
  const lane = cell("lane", wanted.lane);
  if (Buffer.byteLength(wanted.text ?? "") > MIB) throw boardError("The text is larger than the limit of 1 MiB.");
  const id = wanted.taskId?.trim() ? cell("task ID", wanted.taskId) : newTaskId(name, now);
  const cards = readCards(root) ?? [];
  if (cardNamed(cards, name)) throw boardError(`Duplicate task name: ${name}`);
  if (cards.some((card) => card.id === id)) throw boardError(`Duplicate task ID: ${id}`);

  const card: Card = { name, lane, created: instant(now), updated: instant(now), id, audits: 0 };
  const steps: Step[] = [];
  const board = statePath(root, "board");
  const [path, text] = [`${root}/tasks/${name}.md`, `# ${name}\n\n${withFinalNewline(wanted.text ?? "")}`];
  const isFree = lstatIfAny(path) === undefined && (isFolder(`${root}/tasks`) || !lstatIfAny(`${root}/tasks`));
  if (isFree) steps.push({ do: "write", path, text });
  // Whatever is there is a person's, even if it is not text and cannot be compared.
  const isSame = isFree || bestEffort(() => readText(path)) === text;
  const notices = isSame ? [] : [`${path} was not written, as something else is there. The card has its own text.`];
  if (wanted.text !== undefined) steps.push({ do: "write", path: `${board}/${name}.txt`, text: wanted.text });
  return { card, notices, steps: [...steps, { do: "cards", changes: [{ add: card }] }] };
}

/** The card exists once its row does, which comes last. */
export function createCard(root: string, wanted: NewCard): NewCardResult {
  const { card, notices, steps } = planCard(root, wanted, Date.now());
  takeSteps(root, steps);
  return { card, notices };
}

export function soleMaster(project: Project): Role {
  const [master, second] = project.pipeline.masters;
  if (!master || second) throw boardError("Config must name exactly one master worktree");
  return master;
}

/** A card in the master role's lane and its note to that role: both or neither. */
export function newTask(project: Project, name: string, text: string | undefined): NewCardResult & { path: string } {
  const master = soleMaster(project);
  const fileName = (at: number): string =>
    fitName(`${DEFAULT_PRIORITY}_${microStamp(at)}_from_New_Task_to_${nameSlug(master.name)}`);
  let stamp = takeStamp(project.mailbox);
  while ((["outbox", "sent"] as const).some((folder) => exists(project.mailbox.file(folder, fileName(stamp))))) stamp++;
  const now = Date.now();
  const { card, notices, steps } = planCard(project.root, { name, lane: master.name, text }, now);
  const values = {
    id: `${microStamp(stamp)}_from_New_Task`,
    from: "(New Task)",
    to: master.name,
    priority: DEFAULT_PRIORITY,
    type: "note",
  };
  // Without a text the agent would get an empty payload.
  const note = composeHandoff(
    { ...values, task_id: card.id, task: card.name, created_at: instant(now) },
    withFinalNewline(text || card.name),
  );
  const path = project.mailbox.file("outbox", fileName(stamp));
  takeAllOrNone(project.root, [...steps, { do: "offer", path, text: note }]);
  return { card, notices, path };
}

function changeNamedCard(root: string, name: string | undefined, change: (card: Card) => CardChange): Card {
  const wanted = cell("task name", name);
  const card = cardNamed(readCards(root) ?? [], wanted);
  if (!card) throw boardError(`Unknown task name: ${wanted}`);
  const cardChange = change(card);
  changeCards(root, [cardChange]);
  const text = `${statePath(root, "board")}/${card.name}.txt`;
  if ("drop" in cardChange && !cardNameProblem(card.name)) takeSteps(root, [{ do: "remove", path: text }]);
  return "set" in cardChange ? { ...card, ...cardChange.set } : card;
}

export function moveCard(root: string, name: string | undefined, lane: string | undefined): Card {
  cell("task name", name);
  const set = { lane: cell("lane", lane), updated: instant(Date.now()) };
  return changeNamedCard(root, name, ({ id }) => ({ edit: id, set }));
}

export function deleteCard(root: string, name: string | undefined): Card {
  return changeNamedCard(root, name, ({ id }) => ({ drop: id }));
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
