import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { DONE_LANE } from "../../protocol/cards.ts";
import { isNonForwarding } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { rewindTo } from "../../protocol/headers.ts";
import { withoutPrefixes } from "../../protocol/names.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { finishOf, isLegOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { instant, parseInstant } from "../../protocol/time.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import { copiesIn, isForTheRoot, queuePath } from "../../store/mail/inbox.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { planStart, startTasks } from "./new-task.ts";
import { laneSteps, putting } from "./steps.ts";

/** The mail with which the role last had the task. */
function lastCompleted(project: Project, tasks: Tasks, task: Task, role: Role): Mail | undefined {
  const isLast = (name: string): boolean => isLegOf(task.legs.at(-1), name, role.name);
  const canBeResumed = ({ handoff }: Mail): boolean =>
    tasks.isIn(handoff, task) &&
    (courseOf(handoff, project.pipeline) === "finished" ? finishOf(task) !== undefined : !isNonForwarding(handoff));
  const completedAt = ({ handoff }: Mail): number => parseInstant(header(handoff, "completed_at")) ?? 0;
  const decides = (name: string): boolean => !finishOf(task) || isForTheRoot(role, name);
  const found = readSoundMail(copiesIn(role, "inbox/completed", (name) => isLast(name) && decides(name))).filter(
    canBeResumed,
  );
  return found.sort((a, b) => completedAt(a) - completedAt(b)).at(-1);
}

/** Gives a dropped task back to the role that dropped it, or sends one that waits. Gives the path of its mail. */
export function retryTask(project: Project, tasks: Tasks, task: Task, role: Role): string {
  const mail = lastCompleted(project, tasks, task, role);
  if (!mail) return startTasks(project, [planStart(project, task, role)]).join();
  const stamps: OwnedBy<"retry"> = {
    dropped_at: task.dropped?.at ?? header(mail.handoff, "completed_at"),
    retried_at: instant(Date.now()),
  };
  const dropper = findNamed(role.workers, header(mail.handoff, "worker") ?? role.name);
  const to = queuePath(role, withoutPrefixes(mail.name), dropper?.name, true);
  const base = dropper || !header(mail.handoff, "worker") ? {} : { task_base_commit: undefined };
  const back = tasks.of(mail.handoff).filter(({ dropped }) => dropped?.role === role.name);
  takeAllOrNone(project.root, [
    { do: "move", path: mail.path, to, set: { ...rewindTo("new"), ...stamps, ...base } },
    ...(mail.place.isBatch ? [{ do: "remove" as const, path: mail.place.folder }] : []),
    ...putting(back.map((own) => ({ ...own, dropped: undefined }))),
    ...laneSteps(tasks, back.filter(finishOf), DONE_LANE),
  ]);
  return to;
}
