import type { CallerContext, WorkerContext } from "../../project/context.ts";
import type { Role } from "../../project/roles.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { ofKind } from "../../protocol/tasks/duties.ts";
import { draftFromFlags } from "../../queue/send/draft-source.ts";
import { assignmentOf } from "../../queue/tasks/assignment.ts";
import { nothingCurrent } from "../../queue/work/complete-work.ts";
import { receiveModeOf, soleWork } from "../../queue/work/work-shape.ts";
import { withQueue } from "../../store/locks.ts";
import { isUnseen } from "../../store/mail/marks.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { Failure, usageError } from "../../system/failure.ts";
import { tidied } from "../../text/lines.ts";
import { quoted, shellWord } from "../../text/wording.ts";
import type { Tell } from "../answer.ts";
import { sendAndTell } from "./submit.ts";

export interface ReturnOptions {
  message: string;
  to?: string;
  task?: string;
}

function refusal(code: string, message: string): Failure {
  return new Failure("refused", code, `Nothing was returned. ${message}`);
}

function recipientFor({ project, worker: { role } }: WorkerContext, typed: string | undefined): Role {
  const earlier = project.pipeline.before(role);
  if (earlier.length === 0) {
    const message = `${role.name} is the first role, so there is nobody to return a task to. If it cannot be done, say so to the operator, and wait.`;
    throw refusal("first-role", message);
  }
  const recipient = typed === undefined ? earlier.at(-1) : findNamed(earlier, typed.trim());
  if (recipient) return recipient;
  const names = earlier.map(({ name }) => name);
  throw refusal(
    "not-earlier",
    `${quoted(typed ?? "")} is no role before ${role.name}. Name one of: ${names.join(", ")}.`,
  );
}

/** The name of the task to send back. One that is cancelled or finished is refused later, as by `submit`. */
function taskToReturn({ project, worker }: WorkerContext, typed: string | undefined): string {
  const work = soleWork(currentWork(worker));
  if (!work) throw nothingCurrent(worker, receiveModeOf(worker.role), "returned");
  const { tasks, duties } = assignmentOf(project, worker, work, itemsOf(work));
  const open = ofKind(duties, "open");
  const returnable =
    open.length > 0 ? open : duties.filter(({ kind }) => kind === "cancelled" || kind === "merge").slice(0, 1);
  const names = returnable.map(({ name }) => shellWord(name)).join(", ");
  const [first, second] = returnable;
  if (!first) {
    const cause = duties.length > 0 ? "You have sent this work on already." : "Your current work is no task.";
    throw refusal("no-task", `${cause} To tell a role something, run: swarmforge submit --to ROLE --message TEXT`);
  }
  if (typed === undefined) {
    // A claim that stopped at a conflict has printed nothing, and its work can still be returned by name.
    if (isUnseen(work) && !duties.some(({ kind }) => kind === "cancelled"))
      throw refusal(
        "work-unseen",
        `You have not been shown your work. Run swarmforge claim, or add --task with one of: ${names}.`,
      );
    if (second) throw refusal("several-tasks", `You hold several tasks. Add --task with one of: ${names}.`);
    return first.name;
  }
  const wanted = tasks.named(typed.trim());
  const chosen = returnable.find(({ task }) => task.id === wanted.id) ?? (wanted.cancelled && wanted);
  if (!chosen) throw refusal("not-held", `You hold no task ${quoted(typed)}. Name one of: ${names}.`);
  return chosen.name;
}

/** Sends one task of the current work back to an earlier role, with HEAD, and completes it. */
export async function returnTask(
  context: CallerContext,
  { message, to, task }: ReturnOptions,
  tell: Tell,
): Promise<void> {
  if (tidied(message) === "") throw usageError("The message is empty. Say what must be mended.");
  const recipient = recipientFor(context, to);
  const name = await withQueue(context.project.root, () => taskToReturn(context, task), context);
  const source = { ...draftFromFlags({ to: recipient.name, task: name, message }), label: "(return)", isReturn: true };
  return sendAndTell(context, source, false, tell);
}
