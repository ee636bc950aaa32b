import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { gitBody } from "../../protocol/bodies.ts";
import { DEFAULT_PRIORITY } from "../../protocol/fields.ts";
import { composeHandoff, parseHandoff } from "../../protocol/handoff.ts";
import type { HeaderValues } from "../../protocol/headers.ts";
import { fitName, namePart, nameSlug } from "../../protocol/names.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { afterDelivery, finishOf, legOf } from "../../protocol/tasks/task.ts";
import { instant, microStamp } from "../../protocol/time.ts";
import { readCardText } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { pathsOf } from "../../store/mail/mail.ts";
import { takeStamp } from "../../store/mail/sequence.ts";
import { exists } from "../../system/fs/read.ts";
import { withFinalNewline } from "../../text/lines.ts";
import type { NewCardResult } from "../board/edit-cards.ts";
import { planCard, refuseLiveNamesake, soleMaster } from "../board/edit-cards.ts";
import { putting } from "./steps.ts";

export interface NewTask {
  name: string;
  text?: string;
  priority?: string;
  /** The names of the tasks that must be done and merged first. */
  after?: string[];
}

export interface Start {
  path: string;
  offer: Step;
  /** The task once that is on its way. */
  started: Task;
}

/** Mail for a task from one of the senders that upstream's dashboard has, under a name of its form. */
function planMail(
  project: Project,
  task: Task,
  to: Role,
  values: HeaderValues & { from: string; priority: string },
  body: string,
): Start {
  const { mailbox, pipeline } = project;
  const idAt = (at: number): string => `${microStamp(at)}_from_${namePart(values.from)}`;
  const fileName = (at: number): string => fitName(`${values.priority}_${idAt(at)}_to_${nameSlug(to.name)}`);
  let stamp = takeStamp(mailbox);
  while ((["outbox", "sent"] as const).some((folder) => exists(mailbox.file(folder, fileName(stamp))))) stamp++;
  const own = { id: idAt(stamp), to: to.name, task_id: task.id, task: task.name, created_at: instant(Date.now()) };
  const [path, text] = [mailbox.file("outbox", fileName(stamp)), composeHandoff({ ...values, ...own }, body)];
  const started = afterDelivery(task, legOf(parseHandoff(text), fileName(stamp), Date.now(), pipeline));
  return { path, offer: { do: "offer", path, text }, started };
}

function planNote(project: Project, task: Task, to: Role, priority: string, text: string | undefined): Start {
  // Without a text the agent would get an empty payload.
  return planMail(
    project,
    task,
    to,
    { from: "(New Task)", priority, type: "note" },
    withFinalNewline(text || task.name),
  );
}

/** For a task that has a card or a record, but no mail. One that has come some way goes on from its last commit. */
export function planStart(project: Project, task: Task, to: Role): Start {
  const priority = task.waits?.priority ?? task.legs.at(-1)?.priority ?? DEFAULT_PRIORITY;
  const { commit, from = "unknown" } = task.legs.findLast((leg) => leg.commit) ?? {};
  if (!commit) return planNote(project, task, to, priority, readCardText(project.root, task.name));
  const course = finishOf(task)?.course;
  const { structuredBody, propagates } = project.profile.send;
  const isNonForwarding = course !== undefined && propagates;
  const values = { from: "(Retry)", priority, type: "git_handoff", commit, built_on: commit, course };
  const body = gitBody(from, commit, structuredBody, isNonForwarding);
  return planMail(project, task, to, { ...values, "non-forwarding": isNonForwarding ? "true" : undefined }, body);
}

/** Gives the paths of their mail. */
export function startTasks({ root }: Project, starts: Start[]): string[] {
  takeAllOrNone(root, [...putting(starts.map(({ started }) => started)), ...starts.map(({ offer }) => offer)]);
  return pathsOf(starts);
}

/** A card in the master role's lane and, unless it `waitsFor` others, its note to that role: both or neither. */
export function newTask(
  project: Project,
  { name, text, priority = DEFAULT_PRIORITY }: NewTask,
  waitsFor: Task[],
  hasDocument: boolean,
): NewCardResult & { path?: string } {
  const to = soleMaster(project);
  refuseLiveNamesake(project, name);
  let start: Start | undefined;
  const { card, notices, steps } = planCard(project.root, { name, lane: to.name, text }, hasDocument, (task) => {
    if (waitsFor.length > 0) return { ...task, waits: { after: waitsFor.map(({ id }) => id), priority } };
    start = planNote(project, task, to, priority, text);
    return start.started;
  });
  takeAllOrNone(project.root, [...steps, ...(start ? [start.offer] : [])]);
  return { card, notices, path: start?.path };
}
