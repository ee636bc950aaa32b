import type { CallerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import type { Project } from "../../project/project.ts";
import { isNonForwarding } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { cameOf, lineageOf } from "../../protocol/lineage.ts";
import type { Request } from "../../protocol/request.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { isUnseen, markReminded, wasReminded } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { describeAmbiguity } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import type { Checkout } from "../../system/git/run.ts";
import { treeStatus } from "../../system/git/working-tree.ts";
import { firstFew, oneLine } from "../../text/wording.ts";
import { submoduleNotices } from "../work/submodules.ts";
import type { DraftSource } from "./draft-source.ts";
import {
  forgottenFiles,
  lackingProblems,
  strayWorktreeProblems,
  uncommittedFiles,
  unfinishedProblems,
} from "./intended-work.ts";
import { artifactsOf, offeredCommit } from "./offered-commit.ts";
import { identifyTask, missingCardNotice } from "./task-identity.ts";

function refuseUnsendable({ profile }: Project, inProcess: Work[], current: Mail[]): void {
  if (profile.send.completes && inProcess.some(isUnseen)) {
    const message =
      "Nothing was queued: you hold work that you have not been shown, and sending would complete it. First run: swarmforge claim";
    throw new Failure("refused", "work-unseen", message);
  }
  if (profile.send.propagates && current.some(({ handoff }) => isNonForwarding(handoff))) {
    const message =
      "Current inbound handoff is non-forwarding; do not send a git_handoff. When it is merged, run: swarmforge complete";
    throw new Failure("environment", "non-forwarding", message);
  }
}

export interface GitSending {
  source: DraftSource;
  /** Problems and notices are added to it. */
  request: Request;
  inProcess: Work[];
  current: Mail[];
  dryRun: boolean;
}

/** The headers that only a git handoff has. */
export function gitHeaders(context: CallerContext, sending: GitSending): OwnedBy<"submit"> {
  const { project, worker } = context;
  const { source, request, inProcess, current } = sending;
  const [{ profile, pipeline }, sender, checkout] = [project, worker.role, ownCheckout(context)];
  const report = (messages: string[]): void => void request.problems.push(...messages.map((message) => ({ message })));
  refuseUnsendable(project, inProcess, current);
  refuseLostWorktree(context);
  const status = treeStatus(checkout);
  const uncommitted = uncommittedFiles(worker.worktree, status, source.path);
  if (uncommitted.length > 0)
    request.notices.push(`Your uncommitted changes are not included: ${oneLine(firstFew(uncommitted, 3))}.`);
  if (status.movedSubmodules.length > 0) request.notices.push(...submoduleNotices(checkout));
  const commit = offeredCommit(context, request, status);
  const misplaced = [...strayWorktreeProblems(context), ...unfinishedProblems(checkout, status)];
  report(misplaced);
  const plain = { role: sender.name, task: request.task, task_id: request.taskId, commit };
  if (commit === undefined) return plain;

  const { tracksTasks } = profile.send;
  if (tracksTasks && inProcess.length > 1)
    report([`Ambiguous current work: ${describeAmbiguity(inProcess)} Run: swarmforge doctor --fix`]);
  const identity = tracksTasks ? identifyTask(project, sender, current, request) : undefined;
  if (!identity && request.task && exists(statePath(project.root, "cards")))
    request.notices.push(...missingCardNotice(project, request.taskId ?? request.task, request.task));

  // Where tasks are tracked, a handoff takes all the current work along. Otherwise it is about the task that it names.
  const named = { id: undefined, follows: [], keys: request.taskId ? [request.taskId] : [], task: request.task };
  const handedOn = current.filter(({ handoff }) => tracksTasks || cameOf(named, lineageOf(handoff)));
  const base = tracksTasks && current[0] ? header(current[0].handoff, "task_base_commit") : undefined;
  if (misplaced.length === 0) report(lackingProblems(checkout, commit, handedOn, base));
  if (request.problems.length === 0) report(forgottenProblems(checkout, commit, sending, uncommitted));
  if (!identity || request.problems.length > 0) return plain;
  return {
    ...plain,
    task: identity.task,
    task_id: identity.taskId,
    artifacts: artifactsOf(checkout, commit, base).join(",") || undefined,
    task_base_commit: base,
    carries: identity.carries.length > 0 ? JSON.stringify(identity.carries) : undefined,
    "non-forwarding": profile.send.propagates && sender === pipeline.last ? "true" : undefined,
  };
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
