import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { DEFAULT_PRIORITY } from "../../protocol/fields.ts";
import { composeHandoff, parseHandoff } from "../../protocol/handoff.ts";
import { fitName, nameSlug } from "../../protocol/names.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { afterDelivery, legOf } from "../../protocol/tasks/task.ts";
import { instant, microStamp } from "../../protocol/time.ts";
import { readCardText } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { takeStamp } from "../../store/mail/sequence.ts";
import { exists } from "../../system/fs/read.ts";
import { withFinalNewline } from "../../text/lines.ts";
import type { NewCardResult } from "../board/edit-cards.ts";
import { planCard, soleMaster } from "../board/edit-cards.ts";
import { putting } from "./steps.ts";

export interface NewTask {
  name: string;
  text?: string;
  priority?: string;
  /** The names of the tasks that must be done and merged first. */
  after?: string[];
}

/** The note that starts a task at a role, as upstream's dashboard writes it, and the task once that is on its way. */
export function planStart(
  project: Project,
  task: Task,
  { to, priority, text }: { to: Role; priority: string; text: string | undefined },
): { path: string; offer: Step; started: Task } {
  const { mailbox, pipeline } = project;
  const fileName = (at: number): string =>
    fitName(`${priority}_${microStamp(at)}_from_New_Task_to_${nameSlug(to.name)}`);
  let stamp = takeStamp(mailbox);
  while ((["outbox", "sent"] as const).some((folder) => exists(mailbox.file(folder, fileName(stamp))))) stamp++;
  const values = { id: `${microStamp(stamp)}_from_New_Task`, from: "(New Task)", to: to.name, priority, type: "note" };
  // Without a text the agent would get an empty payload.
  const note = composeHandoff(
    { ...values, task_id: task.id, task: task.name, created_at: instant(Date.now()) },
    withFinalNewline(text || task.name),
  );
  const path = mailbox.file("outbox", fileName(stamp));
  const started = afterDelivery(task, legOf(parseHandoff(note), fileName(stamp), Date.now(), pipeline));
  return { path, offer: { do: "offer", path, text: note }, started };
}

/** Sends a task that has a card or a record, but no mail. Gives the note's path. */
export function startTask(project: Project, task: Task, to: Role): string {
  const priority = task.waits?.priority ?? task.legs.at(-1)?.priority ?? DEFAULT_PRIORITY;
  const { path, offer, started } = planStart(project, task, {
    to,
    priority,
    text: readCardText(project.root, task.name),
  });
  takeAllOrNone(project.root, [...putting([started]), offer]);
  return path;
}

/** A card in the master role's lane and, unless it `waitsFor` others, its note to that role: both or neither. */
export function newTask(
  project: Project,
  { name, text, priority = DEFAULT_PRIORITY }: NewTask,
  waitsFor: Task[],
  hasDocument: boolean,
): NewCardResult & { path?: string } {
  const to = soleMaster(project);
  let start: ReturnType<typeof planStart> | undefined;
  const { card, notices, steps } = planCard(project.root, { name, lane: to.name, text }, hasDocument, (task) => {
    if (waitsFor.length > 0) return { ...task, waits: { after: waitsFor.map(({ id }) => id), priority } };
    start = planStart(project, task, { to, priority, text });
    return start.started;
  });
  takeAllOrNone(project.root, [...steps, ...(start ? [start.offer] : [])]);
  return { card, notices, path: start?.path };
}
