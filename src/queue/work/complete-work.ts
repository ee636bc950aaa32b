import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import type { Mailbox, Place } from "../../project/mailbox.ts";
import { innerPlace } from "../../project/mailbox.ts";
import type { Worker } from "../../project/roles.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { instantAfter, parseInstant } from "../../protocol/time.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { freeInboxPath } from "../../store/mail/free-paths.ts";
import { claimableNames } from "../../store/mail/inbox.ts";
import type { Mail, MailFile } from "../../store/mail/mail.ts";
import { mailIn, pathsOf, readMail, readSoundMail } from "../../store/mail/mail.ts";
import { isUnseen, markEnd } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, listNames } from "../../system/fs/read.ts";
import { isMidMerge, mayHaveConflicts } from "../../system/git/layout.ts";
import { firstFew, oneLine } from "../../text/wording.ts";
import { damageOf } from "../deliver/repair-copy.ts";
import type { Drop, GitFacts } from "../tasks/ending.ts";
import { askGitForEnding, planEnding } from "../tasks/ending.ts";
import { workAfterTidying } from "./take-mail.ts";
import { receiveModeOf, refuseOtherShape, soleWork } from "./work-shape.ts";

/** Where finished work now lies. */
export interface Completion {
  files: string[];
  batch?: string;
  /** The rest of the work is still current. */
  isPartial?: true;
  /** Its tasks that nobody has now. */
  drops?: Drop[];
}

function latest(items: Mail[], name: "dequeued_at" | "completed_at"): string | undefined {
  const times = items.flatMap(({ handoff }) => header(handoff, name) ?? []);
  return times.sort((a, b) => (parseInstant(a) ?? 0) - (parseInstant(b) ?? 0)).at(-1);
}

export function completedTwinOf(mailbox: Mailbox, batch: string): Place | undefined {
  return innerPlace(mailbox.ofRole.place("inbox/completed"), nameOf(batch));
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
  const [completed, workName] = [work.mailbox.ofRole.folder("inbox/completed"), nameOf(work.path)];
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

/** Each item goes by itself, since a batch's folder in `completed/` would mean that the batch is being completed. */
export function planPartialCompletion(items: Mail[]): { steps: Step[]; completion: Completion } {
  const plans = items.map((item) =>
    planCompletion({ path: item.path, mailbox: item.place.mailbox, isBatch: false, files: [item] }),
  );
  const files = plans.flatMap(({ completion }) => completion.files);
  return { steps: plans.flatMap(({ steps }) => steps), completion: { files, isPartial: true } };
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
export async function completeWork(context: WorkerContext, forced?: ReceiveMode): Promise<Completion | undefined> {
  for (let git: GitFacts | undefined; ;) {
    const result = await withQueue(context.project.root, () => completeLocked(context, forced, git), context);
    if (!result || !("needs" in result)) return result;
    git = await askGitForEnding(context, result.needs);
  }
}

function completeLocked(
  { project, worker }: WorkerContext,
  forced: ReceiveMode | undefined,
  git: GitFacts | undefined,
): Completion | { needs: string[] } | undefined {
  const { role } = worker;
  const mode = forced ?? receiveModeOf(role);
  const inProcess = workAfterTidying(worker);
  refuseOtherShape("complete", inProcess, forced);
  const work = soleWork(inProcess);
  if (!work) throw nothingCurrent(worker, mode, "completed");
  const isDamaged = (file: MailFile): boolean => {
    const mail = readMail(file);
    return mail !== undefined && damageOf(project, role, mail)?.original !== undefined;
  };
  if (isUnseen(work) || work.files.some(isDamaged)) return undefined;
  const { steps, completion } = planCompletion(work);
  const ending = planEnding(project, worker, work, git);
  if (ending.needs) return ending;
  // The record of a merged task that a crash leaves behind says nothing untrue, and the daemon clears it.
  (ending.drops.length > 0 ? takeAllOrNone : takeSteps)(project.root, [...steps, ...ending.steps]);
  if (git?.stint) markEnd(worker.mailbox, git.stint.commit);
  return { ...completion, drops: ending.drops };
}

export function nothingCurrent(worker: Worker, mode: ReceiveMode, undone: "completed" | "returned"): Failure {
  const token = mode === "batch" ? "NO_CURRENT_BATCH" : "NO_CURRENT_TASK";
  const advice = claimableNames(worker).length > 0 ? "Mail is waiting; run: swarmforge claim" : "No mail is waiting.";
  return new Failure("environment", token, `${token}\nYou hold no work, so nothing was ${undone}. ${advice}`);
}
