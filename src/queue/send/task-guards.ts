// The tasks that a git handoff must not be about.

import type { CallerContext } from "../../project/context.ts";
import { followsTasks } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { isPool } from "../../project/roles.ts";
import { isNonForwarding } from "../../protocol/fields.ts";
import { isFrontName } from "../../protocol/names.ts";
import { sentBy } from "../../protocol/routing.ts";
import { cancellationLines } from "../../protocol/tasks/cancelled.ts";
import { isStatedReturn } from "../../protocol/tasks/course.ts";
import { ofKind, uncancelled } from "../../protocol/tasks/duties.ts";
import { commandLine } from "../../protocol/tasks/next-steps.ts";
import type { Task } from "../../protocol/tasks/task.ts";
import { finishOf, isLegOf, lastWorkerOf } from "../../protocol/tasks/task.ts";
import { waitingNames } from "../../store/mail/inbox.ts";
import { CANCELLATION, isUnseen, markPath, markSeen } from "../../store/mail/marks.ts";
import { gitHandoffsFrom, undeliveredFiles } from "../../store/mail/outboxes.ts";
import type { Work } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import { readText } from "../../system/fs/read.ts";
import { quoted } from "../../text/wording.ts";
import { cancellationsFor } from "../tasks/cancellation.ts";
import { locate } from "../tasks/whereabouts.ts";
import type { Naming } from "./task-identity.ts";
import { doneMessage, typedTask } from "./task-identity.ts";

/** A cancelled task's work goes on under no name. The rest of its batch does, once the agent knows what to undo. */
export async function refuseCancelled(context: CallerContext, naming: Naming, work: Work | undefined): Promise<void> {
  const { duties, current } = naming;
  const typed = typedTask(naming);
  const inHand = ofKind(duties, "cancelled").map(({ task }) => task);
  const [rest] = ofKind(duties, "open");
  const isNews = work !== undefined && inHand.length > 0 && isUnseen(work);
  if (!typed?.cancelled && !isNews && (inHand.length === 0 || rest)) return;

  const cancelled = typed?.cancelled && !inHand.includes(typed) ? [typed, ...inHand] : inHand;
  const cancellations = await cancellationsFor(context, work, current, naming, cancelled);
  const mark = work && markPath(work, "unseen");
  if (work && mark && inHand.length > 0 && readText(mark) === CANCELLATION) markSeen(work);
  const isOver = inHand.length > 0 && uncancelled(current, duties).length === 0;
  const next = `${isOver ? "After that, run" : "After that, to see what is left to do, run"}: ${commandLine([isOver ? "complete" : "claim"], context.identity)}`;
  const lines = [...cancellations.flatMap(cancellationLines), `Nothing was queued. ${next}`];
  throw new Failure("refused", "CANCELLED", lines.join("\n"), { cancelled: cancellations });
}

export function refuseOnlyToMerge({ project: { profile }, duties, current, ...naming }: Naming): void {
  const typed = typedTask(naming);
  // Where sending completes the current work, any git handoff would be that work's.
  const isForwarding = profile.send.completes
    ? duties.some(({ kind }) => kind === "merge") || current.some(({ handoff }) => isNonForwarding(handoff))
    : duties.some(({ kind, task }) => kind === "merge" && task.id === typed?.id);
  if (!isForwarding) return;
  const message =
    "Current inbound handoff is non-forwarding; do not send a git_handoff. When it is merged, run: swarmforge complete";
  throw new Failure("environment", "non-forwarding", message);
}

/** Finishing a task that another role is working on would leave that work out. */
export function othersTaskProblem(naming: Naming): string | undefined {
  const { project, sender, tasks, duties } = naming;
  const task = typedTask(naming);
  const isReplaced = project.profile.send.tracksTasks && duties.length > 0;
  if (!task || isReplaced || !followsTasks(project) || duties.some((duty) => duty.task.id === task.id))
    return undefined;
  const where = task.legs.length > 0 && !finishOf(task) ? locate(project, tasks, [task]).get(task.id) : undefined;
  if (where?.state !== "working" || where.role === sender.name) return undefined;
  return `${where.role} is working on task ${quoted(task.name)}, so it is not yours to finish. To see what is, run: swarmforge claim`;
}

/** An agent is not told when its work is released, retried or given to a colleague. Sending it too would fork the task. */
export function notHeldProblem(naming: Naming, worker: Worker, task: Task | undefined): string | undefined {
  const { project, sender, tasks, duties } = naming;
  const last = task?.legs.at(-1);
  if (!task || !last || duties.some((duty) => duty.task.id === task.id)) return undefined;
  const problem = (cause: string): string =>
    `Task ${quoted(task.name)} is not yours to send: ${cause}. To see what is, run: swarmforge claim`;
  const isRetried = waitingNames(sender).some((name) => isFrontName(name) && isLegOf(last, name, sender.name));
  if (isRetried) return problem("it has been put back in the queue");
  if (!isPool(sender)) return undefined;
  const where = locate(project, tasks, [task]).get(task.id);
  if (where?.role === sender.name && where.state !== "held")
    return problem(where.worker ? `${where.worker} is working on it` : "it waits in the queue");
  const leaving = gitHandoffsFrom(project, sender, undeliveredFiles(project, sender));
  const onItsWay = leaving.findLast(({ handoff }) => tasks.isIn(handoff, task));
  const by = onItsWay
    ? sentBy(onItsWay.handoff)
    : last.to === sender.name
      ? undefined
      : lastWorkerOf(task, sender.name);
  return by === undefined || by === worker.name ? undefined : problem(`${by} has handed it on`);
}

/** An agent may still have the commands for a task that has left it. */
export function staleTaskProblem(naming: Naming): string | undefined {
  const { project, sender, tasks, duties } = naming;
  const task = typedTask(naming);
  const kinds = duties.flatMap((duty) => (duty.task.id === task?.id ? duty.kind : []));
  if (!task || kinds.includes("open") || !followsTasks(project)) return undefined;
  const { completes, tracksTasks } = project.profile.send;
  const look = "To see what is yours to do, run: swarmforge claim";

  const leaving = gitHandoffsFrom(project, sender, undeliveredFiles(project, sender));
  const last = task.legs.at(-1);
  const isReturned =
    (last?.isStated && last.from === sender.name) ||
    leaving.some(({ handoff }) => isStatedReturn(handoff) && tasks.isIn(handoff, task));
  if (isReturned && !naming.isReturn)
    return `You have sent task ${quoted(task.name)} back, so it is not yours to hand on. ${look}`;
  if (task.dropped && completes && duties.length > 0)
    return `Task ${quoted(task.name)} was dropped, and sending it now would complete your other work. Finish that first. ${look}`;
  const isFinished = tasks.cardOf(task) && (finishOf(task) || (!tracksTasks && tasks.isDone(task)));
  const isRefusedAnyway = tracksTasks && (duties.length > 0 || tasks.isDone(task));
  return isFinished && !isRefusedAnyway && !kinds.includes("sent") ? doneMessage(task.name) : undefined;
}
