import type { CallerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import type { Project } from "../../project/project.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import type { Request } from "../../protocol/request.ts";
import { courseBetween, courseOf } from "../../protocol/tasks/course.ts";
import { colleaguesAttempts, ofKind } from "../../protocol/tasks/duties.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { isUnseen, markReminded, wasReminded } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { describeAmbiguity, idsOf } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import type { Checkout } from "../../system/git/run.ts";
import { treeStatus } from "../../system/git/working-tree.ts";
import { firstFew, oneLine } from "../../text/wording.ts";
import { assignmentOf } from "../tasks/assignment.ts";
import { builtOnFor } from "../tasks/stint.ts";
import { inboundOf } from "../work/inbound-commits.ts";
import type { Inbound } from "../work/merge-commits.ts";
import { submoduleNotices } from "../work/submodules.ts";
import type { DraftSource } from "./draft-source.ts";
import { invalidDraft } from "./draft-source.ts";
import {
  forgottenFiles,
  lackingProblems,
  strayWorktreeProblems,
  uncommittedFiles,
  unfinishedProblems,
} from "./intended-work.ts";
import { artifactsOf, offeredCommit } from "./offered-commit.ts";
import {
  notHeldProblem,
  othersTaskProblem,
  refuseCancelled,
  refuseOnlyToMerge,
  staleTaskProblem,
} from "./task-guards.ts";
import type { Naming } from "./task-identity.ts";
import { droppedWith, identifyTask, typedTask } from "./task-identity.ts";

function refuseUnseen({ profile }: Project, inProcess: Work[]): void {
  if (!profile.send.completes || !inProcess.some(isUnseen)) return;
  const message =
    "Nothing was queued: you hold work that you have not been shown, and sending would complete it. First run: swarmforge claim";
  throw new Failure("refused", "work-unseen", message);
}

export interface GitParts {
  headers: OwnedBy<"submit">;
  /** For a return that leaves part of the current work: the items that have no other task. */
  finishes?: Mail[];
}

export interface GitSending {
  source: DraftSource;
  /** Problems and notices are added to it. */
  request: Request;
  inProcess: Work[];
  current: Mail[];
  dryRun: boolean;
}

/** What only a git handoff has. */
export async function gitParts(context: CallerContext, sending: GitSending): Promise<GitParts> {
  const { project, worker } = context;
  const { source, request, inProcess, current } = sending;
  const [{ profile, pipeline }, sender, checkout, [work]] = [project, worker.role, ownCheckout(context), inProcess];
  const report = (messages: string[]): void => void request.problems.push(...messages.map((message) => ({ message })));
  const recipients = project.roles.filter(({ name }) => request.recipients.includes(name));
  const course = source.isReturn
    ? "return"
    : sender === pipeline.last
      ? courseBetween(pipeline, sender, recipients)
      : undefined;
  const isReturn = course === "return";
  const naming = { ...assignmentOf(project, worker, work, current), project, sender, current, request, isReturn };
  refuseLostWorktree(context);
  await refuseCancelled(context, naming, work);
  if (!source.isReturn) refuseUnseen(project, inProcess);
  refuseOnlyToMerge(naming);

  const status = treeStatus({ ...checkout, mayRefresh: !sending.dryRun });
  const uncommitted = uncommittedFiles(worker.worktree, status, source.path);
  if (uncommitted.length > 0)
    request.notices.push(`Your uncommitted changes are not included: ${oneLine(firstFew(uncommitted, 3))}.`);
  if (status.movedSubmodules.length > 0) request.notices.push(...submoduleNotices(checkout));
  const commit = offeredCommit(context, request, status);
  const misplaced = [...strayWorktreeProblems(context), ...unfinishedProblems(checkout, status, source.isReturn)];
  report(misplaced);
  if (commit === undefined) return { headers: {} };

  const { tracksTasks } = profile.send;
  if (tracksTasks && inProcess.length > 1)
    report([`Ambiguous current work: ${describeAmbiguity(inProcess)} Run: swarmforge doctor --fix`]);
  const stale = staleTaskProblem(naming) ?? (course === "finished" ? othersTaskProblem(naming) : undefined);
  if (stale) throw invalidDraft(source.label, [...request.problems, { message: stale }]);
  const { task, taskId, carries, items, priority } = identifyTask(naming);
  const notHeld = notHeldProblem(naming, worker, typedTask({ ...naming, request: { ...request, task, taskId } }));
  if (notHeld) throw invalidDraft(source.label, [...request.problems, { message: notHeld }]);
  const base = tracksTasks && current[0] ? header(current[0].handoff, "task_base_commit") : undefined;
  const handedOn = ofKind(naming.duties, "open", ({ item }) => items.includes(item));
  const given = [...inboundOf(items), ...droppedInbound(naming), ...colleaguesAttempts(handedOn, worker.name)];
  if (misplaced.length === 0 && !isReturn) report(lackingProblems(checkout, commit, given, base));
  if (request.problems.length === 0 && !isReturn) report(forgottenProblems(checkout, commit, sending, uncommitted));
  if (request.problems.length > 0) return { headers: {} };

  // A dropped task that is sent after all has nothing to do with the work that is current by then.
  const isApart = isReturn || typedTask(naming)?.dropped !== undefined;
  // Which of a batch's commits are for the one task that goes back is not known, so they stay with the rest.
  const isPart = isReturn && new Set(naming.duties.map((duty) => duty.task.id)).size > 1;
  // A return may be a question, and its answer may be that all is well.
  const mayChangeNothing = isReturn || items.some(({ handoff }) => courseOf(handoff, pipeline) === "return");
  const headers: OwnedBy<"submit"> = {
    role: sender.name,
    priority: request.priority ?? priority,
    task,
    task_id: taskId,
    commit,
    artifacts: (tracksTasks && artifactsOf(checkout, commit, base, mayChangeNothing).join(",")) || undefined,
    task_base_commit: base,
    carries: carries.length > 0 ? JSON.stringify(carries) : undefined,
    ...(isApart && naming.duties.length > 0 ? { follows: idsOf(items) } : {}),
    built_on: isPart
      ? commit
      : work && items.length > 0
        ? builtOnFor(checkout, work, current, commit)?.join(",")
        : undefined,
    course,
    "non-forwarding": profile.send.propagates && course === "finished" ? "true" : undefined,
  };
  return { headers, finishes: isReturn ? finishedByReturn(naming, items) : undefined };
}

/** What a sender was given for a task that it has dropped. */
function droppedInbound(naming: Naming): Inbound[] {
  const task = typedTask(naming);
  const mates = task?.dropped?.role === naming.sender.name ? [task, ...droppedWith(naming, task)] : [];
  return mates.flatMap(({ legs }) => {
    const { from = "(Retry)", commit } = legs.at(-1) ?? {};
    return commit ? { sender: from, commit } : [];
  });
}

/** Undefined if that is all of the current work. */
function finishedByReturn({ duties, current }: Naming, items: Mail[]): Mail[] | undefined {
  const hasOneTask = (item: Mail): boolean =>
    duties.filter((duty) => duty.item === item && duty.kind === "open").length <= 1;
  const finished = items.filter(hasOneTask);
  return finished.length === current.length || duties.length === 0 ? undefined : finished;
}

/** Said once for each work, since a reviewer may have left scratch files and have nothing to commit. */
function forgottenProblems(checkout: Checkout, commit: string, sending: GitSending, uncommitted: string[]): string[] {
  const {
    inProcess: [work],
    current,
    dryRun,
  } = sending;
  const forgotten = work && !wasReminded(work) ? forgottenFiles(checkout, commit, current, uncommitted) : [];
  if (!work || forgotten.length === 0) return [];
  if (!dryRun) markReminded(work);
  return [
    `You have committed nothing since your claim, so this would go without ${oneLine(firstFew(forgotten, 3))}. Run git add and git commit, then submit again. If those are no part of the work, just submit again.`,
  ];
}
