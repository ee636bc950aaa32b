import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import type { Mailbox, Place } from "../../project/mailbox.ts";
import { innerPlace } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { instantAfter, parseInstant } from "../../protocol/time.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { freeInboxPath } from "../../store/mail/free-paths.ts";
import { waitingNames } from "../../store/mail/inbox.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { mailIn, pathsOf, readMail, readSoundMail } from "../../store/mail/mail.ts";
import { isUnseen } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, listNames } from "../../system/fs/read.ts";
import { isMidMerge, mayHaveConflicts } from "../../system/git/layout.ts";
import { firstFew, oneLine } from "../../text/wording.ts";
import { damageOf } from "../deliver/repair-copy.ts";
import { workAfterTidying } from "./take-mail.ts";
import { receiveModeOf, refuseOtherShape, soleWork } from "./work-shape.ts";

/** Where finished work now lies. */
export interface Completion {
  files: string[];
  batch?: string;
}

function latest(items: Mail[], name: "dequeued_at" | "completed_at"): string | undefined {
  const times = items.flatMap(({ handoff }) => header(handoff, name) ?? []);
  return times.sort((a, b) => (parseInstant(a) ?? 0) - (parseInstant(b) ?? 0)).at(-1);
}

export function completedTwinOf(mailbox: Mailbox, batch: string): Place | undefined {
  return innerPlace(mailbox.place("inbox/completed"), nameOf(batch));
}

/** Whether `completed/` has the other half of this batch, rather than an earlier batch of the same name. */
export function isSplitBatch(work: Work): boolean {
  const twin = completedTwinOf(work.mailbox, work.path);
  if (!work.isBatch || !twin || !exists(twin.folder)) return false;
  const finishedAt = parseInstant(latest(readSoundMail(mailIn(twin)), "completed_at"));
  return finishedAt === undefined || (parseInstant(latest(itemsOf(work), "dequeued_at")) ?? 0) <= finishedAt;
}

/** Stamps, then moves. Work that is only stamped is still current, and resumes. */
export function planCompletion(work: Work): { steps: Step[]; completion: Completion } {
  const [completed, workName] = [work.mailbox.folder("inbox/completed"), nameOf(work.path)];
  const set: OwnedBy<"complete"> = { completed_at: instantAfter(latest(itemsOf(work), "dequeued_at"), Date.now()) };
  if (!work.isBatch) {
    const to = freeInboxPath(completed, workName);
    return { steps: [{ do: "move", path: work.path, to, set }], completion: { files: [to] } };
  }
  const paths = pathsOf(work.files);
  const stamp: Step = { do: "stamp", paths, set };
  if (!isSplitBatch(work)) {
    const batch = freeInboxPath(completed, workName);
    const files = work.files.map(({ name }) => `${batch}/${name}`);
    return { steps: [stamp, { do: "move", path: work.path, to: batch }], completion: { files, batch } };
  }
  const batch = `${completed}/${workName}`;
  const moves = listNames(work.path)
    .sort()
    .map((name) => ({ do: "move" as const, path: `${work.path}/${name}`, to: freeInboxPath(batch, name) }));
  const files = moves.filter(({ path }) => paths.includes(path)).map(({ to }) => to);
  return { steps: [stamp, ...moves, { do: "remove", path: work.path }], completion: { files, batch } };
}

/** Completing would leave the merge to be found, half done, by the next work. */
export async function refuseUnmerged(context: WorkerContext): Promise<void> {
  const { worktree } = context.worker;
  if (!mayHaveConflicts(worktree) || currentWork(context.worker).every(isUnseen)) return;
  const unmerged = (await import("../../system/git/working-tree.ts")).unmergedFiles(ownCheckout(context));
  if (unmerged.length === 0 && !isMidMerge(worktree)) return;
  const cause =
    unmerged.length > 0
      ? `there are unresolved conflicts in ${oneLine(firstFew(unmerged, 3))}`
      : "a merge is not committed";
  const message = `MERGE_CONFLICT: nothing was completed, as ${cause}. Resolve that in ${worktree} and commit, or run git merge --abort. Then run this command again.`;
  throw new Failure("environment", "MERGE_CONFLICT", message, { unmerged });
}

/** Finishes the current work. Undefined if the agent was never shown it whole: then it must be printed instead. */
export function completeWork(project: Project, worker: Worker, forced?: ReceiveMode): Completion | undefined {
  const { role } = worker;
  const mode = forced ?? receiveModeOf(role);
  const inProcess = workAfterTidying(worker);
  refuseOtherShape("complete", inProcess, forced);
  const work = soleWork(inProcess);
  if (!work) throw nothingCurrent(role, mode);
  const isDamaged = (file: MailFile): boolean => {
    const mail = readMail(file);
    return mail !== undefined && damageOf(project, role, mail)?.original !== undefined;
  };
  if (isUnseen(work) || work.files.some(isDamaged)) return undefined;
  const { steps, completion } = planCompletion(work);
  takeSteps(project.root, steps);
  return completion;
}

function nothingCurrent(role: Role, mode: ReceiveMode): Failure {
  const token = mode === "batch" ? "NO_CURRENT_BATCH" : "NO_CURRENT_TASK";
  const advice = waitingNames(role).length > 0 ? "Mail is waiting; run: swarmforge claim" : "No mail is waiting.";
  return new Failure("environment", token, `${token}\nYou hold no work, so nothing was completed. ${advice}`);
}
