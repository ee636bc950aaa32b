import { isUpstreamProject } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { DONE_LANE } from "../../protocol/cards.ts";
import type { Stretch, Task } from "../../protocol/tasks/task.ts";
import { stretchOf, withUnsent } from "../../protocol/tasks/task.ts";
import { instant } from "../../protocol/time.ts";
import { rejectMarkerPath } from "../../store/board.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { pathsOf, readSoundMail } from "../../store/mail/mail.ts";
import { CANCELLATION, isUnseen, markPath } from "../../store/mail/marks.ts";
import { unfinishedFiles } from "../../store/mail/unfinished.ts";
import { withdrawalOf } from "../../store/mail/withdrawal.ts";
import { currentWork } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import { Failure } from "../../system/failure.ts";
import { quoted } from "../../text/wording.ts";
import { laneSteps, putting } from "./steps.ts";

export interface Cancelled {
  task: Task;
  /** Where its mail is kept. */
  withdrawn: string[];
  /** The workers that have it as current work, and are told. */
  holders: Worker[];
}

export function tooLateToCancel({ name }: Task): Failure {
  const message = `Task ${quoted(name)} is done and merged, so there is nothing to cancel. To undo it, make a task of that.`;
  return new Failure("refused", "task-done", message);
}

/** Mail that has other tasks too stays where it is: whoever claims it is told, and hands on only the rest. */
export function cancelTask(
  project: Project,
  key: string,
  message: string | undefined,
  stints: Stretch[],
): Cancelled | undefined {
  const { root } = project;
  const tasks = readTasks(root);
  const known = tasks.named(key);
  if (!tasks.isRecorded(known) && tasks.isDone(known)) throw tooLateToCancel(known);
  const mail = unfinishedFiles(project).flatMap((file) =>
    readSoundMail([file]).filter(({ handoff }) => tasks.isIn(handoff, known)),
  );
  const card = tasks.cardOf(known);
  if (mail.length === 0 && !card && !tasks.isRecorded(known)) return undefined;

  const isOnlyCancelled = ({ handoff }: Mail): boolean =>
    tasks.of(handoff).every((task) => task.id === known.id || task.cancelled);
  const { steps, paths } = withdrawalOf(mail.filter((own) => own.place.state !== "in_process" && isOnlyCancelled(own)));
  const claimed = new Set(pathsOf(mail));
  const inHand = project.workers.flatMap((worker) =>
    currentWork(worker).flatMap((work) => (work.files.some(({ path }) => claimed.has(path)) ? { worker, work } : [])),
  );
  const marks = inHand.flatMap(({ work }): Step[] =>
    known.cancelled || isUnseen(work) ? [] : [{ do: "write", path: markPath(work, "unseen"), text: CANCELLATION }],
  );
  const isLeg = ({ commit }: Stretch): boolean => known.legs.some((leg) => leg.commit === commit);
  const unsent = [...mail.flatMap(({ handoff }) => stretchOf(handoff) ?? []).filter((own) => !isLeg(own)), ...stints];
  const cancelled = known.cancelled ?? { at: instant(Date.now()), message };
  const task = unsent.reduce(withUnsent, { ...known, cancelled, waits: undefined, dropped: undefined });
  const marker = card && isUpstreamProject(root) ? rejectMarkerPath(root, task.name) : undefined;
  takeAllOrNone(root, [
    ...putting([task]),
    ...steps,
    ...marks,
    ...(card?.lane === DONE_LANE ? laneSteps(tasks, [task], task.legs.at(-1)?.to ?? DONE_LANE) : []),
    ...(marker ? [{ do: "write" as const, path: marker, text: "" }] : []),
  ]);
  return { task, withdrawn: paths, holders: inHand.map(({ worker }) => worker) };
}
