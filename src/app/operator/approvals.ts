import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { messageOfHandoff } from "../../protocol/bodies.ts";
import { commitOf, isCommitHash, recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { stemOf } from "../../protocol/names.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import { stretchOf } from "../../protocol/tasks/task.ts";
import { parseInstant } from "../../protocol/time.ts";
import { heldMail, withoutCompanions } from "../../queue/approval/holds.ts";
import { excessReturnOf } from "../../queue/approval/rule.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readTasks } from "../../store/tasks.ts";
import { patchOf, resolveCommit } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { askGitWhether } from "../../system/git/run.ts";
import { duration } from "../../text/duration.ts";
import { firstFew } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";

interface Approval extends Record<"from" | "to" | "task" | "commit" | "created_at", string | undefined> {
  id: string;
  path: string;
  artifacts: string[];
  /** Which return of its task it is, where that is why it is held. */
  returns?: number;
  message?: string;
  diff?: string;
}

/** From where the sender began on the task, its rejected attempts included; or else from what its recipient has. */
function diffOf(context: Context, handoff: Handoff): string {
  const { roles, root } = context.project;
  const [checkout, commit] = [rootCheckout(context), commitOf(handoff)];
  if (!commit || !resolveCommit(checkout, commit)) return "Its commit is not in this repository.\n";
  const attempts = readTasks(root)
    .of(handoff)
    .flatMap(({ unsent }) => unsent?.filter(({ isRejected }) => isRejected) ?? []);
  const start = (attempts[0] ?? stretchOf(handoff))?.builtOn?.[0] ?? header(handoff, "task_base_commit");
  const worktree = findNamed(roles, recipientsOf(handoff)[0])?.workers[0].worktree;
  const theirs = worktree && gitFolderOf(worktree) && resolveCommit({ ...checkout, folder: worktree }, "HEAD");
  const known =
    (courseOf(handoff, context.project.pipeline) !== "return" &&
      start &&
      isCommitHash(start) &&
      resolveCommit(checkout, start)) ||
    theirs;
  return patchOf(checkout, commit, known ? askGitWhether(checkout, ["merge-base", known, commit])?.trim() : undefined);
}

function approvalOf(context: Context, { name, path, handoff }: Mail, withDiff: boolean): Approval {
  const [from, to, task, commit, created_at] = (["from", "to", "task", "commit", "created_at"] as const).map((field) =>
    header(handoff, field),
  );
  const artifacts = header(handoff, "artifacts")?.split(",") ?? [];
  return {
    id: stemOf(name),
    path,
    from,
    to,
    task,
    commit,
    created_at,
    artifacts,
    message: messageOfHandoff(handoff),
    returns: excessReturnOf(handoff, context.project),
    diff: withDiff ? diffOf(context, handoff) : undefined,
  };
}

/** Lists the handoffs that are held. */
export function approvals(context: Context, withDiff: boolean = false): Answer {
  const { project } = context;
  const held = withoutCompanions(project, heldMail(project)).map((mail) => approvalOf(context, mail, withDiff));
  const lines = held.flatMap(({ id, from, to, task, commit, created_at, artifacts, message, returns, diff }) => {
    const age = duration(Math.max(0, Date.now() - (parseInstant(created_at) ?? Date.now())));
    const files = artifacts.length > 0 ? [`  ${firstFew(artifacts, 10)}`] : [];
    return [
      id,
      `  ${task}: ${from} to ${to}, commit ${commit}, held for ${age}${returns ? ` as its return number ${returns}` : ""}`,
      ...files,
      ...(message?.split("\n").map((line) => `  > ${line}`) ?? []),
      ...(diff === undefined ? [] : ["", diff || "It changes nothing.\n"]),
    ];
  });
  const advice =
    held.length > 0
      ? "Decide with: swarmforge approve ID, or swarmforge reject ID --comment TEXT"
      : "Nothing is held for approval.";
  return { text: () => lines, json: () => ({ approvals: held }), notices: [advice] };
}
