import type { Project, Role } from "../../project/project.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { instantAfter, parseInstant } from "../../protocol/time.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { itemsOf, soleWork, type Work, waitingNames, workName } from "../../store/mail/inbox.ts";
import { freeInboxPath, handoffsIn, type Mail, nameOf, readMail, readSoundMail } from "../../store/mail/mail.ts";
import { isUnseen } from "../../store/mail/marks.ts";
import { Failure } from "../../system/failure.ts";
import { exists, listNames } from "../../system/fs/read.ts";
import { damageOf } from "../deliver/repair-copy.ts";
import { workAfterTidying } from "./take-mail.ts";
import { receiveModeOf, refuseOtherShape } from "./work-shape.ts";

/** Where finished work now lies. */
export interface Completion {
  files: string[];
  batch?: string;
}

function latest(items: Mail[], name: "dequeued_at" | "completed_at"): string | undefined {
  const times = items.flatMap(({ handoff }) => header(handoff, name) ?? []);
  return times.sort((a, b) => (parseInstant(a) ?? 0) - (parseInstant(b) ?? 0)).at(-1);
}

/** Whether `completed/` holds the other half of this batch, rather than an earlier batch of the same name. */
export function isSplitBatch(role: Role, work: Work): boolean {
  const twin = role.mailbox.file("inbox/completed", workName(work));
  if (!work.isBatch || !exists(twin)) return false;
  const finishedAt = parseInstant(latest(readSoundMail(handoffsIn(twin)), "completed_at"));
  return finishedAt === undefined || (parseInstant(latest(itemsOf(work), "dequeued_at")) ?? 0) <= finishedAt;
}

/** Stamps, then moves. The move decides it: work that is only stamped is still current, and resumes. */
export function planCompletion(role: Role, work: Work): { steps: Step[]; completion: Completion } {
  const completed = role.mailbox.folder("inbox/completed");
  const set: OwnedBy<"complete"> = { completed_at: instantAfter(latest(itemsOf(work), "dequeued_at"), Date.now()) };
  if (!work.isBatch) {
    const to = freeInboxPath(completed, workName(work));
    return { steps: [{ do: "move", path: work.path, to, set }], completion: { files: [to] } };
  }
  const stamp: Step = { do: "stamp", paths: work.files, set };
  if (!isSplitBatch(role, work)) {
    const batch = freeInboxPath(completed, workName(work));
    const files = work.files.map((path) => `${batch}/${nameOf(path)}`);
    return { steps: [stamp, { do: "move", path: work.path, to: batch }], completion: { files, batch } };
  }
  const batch = `${completed}/${workName(work)}`;
  const moves = listNames(work.path)
    .sort()
    .map((name) => ({ do: "move" as const, path: `${work.path}/${name}`, to: freeInboxPath(batch, name) }));
  const files = moves.filter(({ path }) => work.files.includes(path)).map(({ to }) => to);
  return { steps: [stamp, ...moves, { do: "remove", path: work.path }], completion: { files, batch } };
}

/** Finishes the current work. Undefined if the agent was never shown it whole: then it must be printed instead. */
export function complete(project: Project, role: Role, forced?: ReceiveMode): Completion | undefined {
  const mode = forced ?? receiveModeOf(role);
  return withQueue(project.root, () => {
    const inProcess = workAfterTidying(role);
    refuseOtherShape("complete", inProcess, forced);
    const work = soleWork(inProcess);
    if (!work) throw nothingCurrent(role, mode);
    const isDamaged = (path: string): boolean => {
      const mail = readMail(path);
      return mail !== undefined && damageOf(project, role, mail)?.original !== undefined;
    };
    if (isUnseen(role, work.path) || work.files.some(isDamaged)) return undefined;
    const { steps, completion } = planCompletion(role, work);
    takeSteps(project.root, steps);
    return completion;
  });
}

function nothingCurrent(role: Role, mode: ReceiveMode): Failure {
  const token = mode === "batch" ? "NO_CURRENT_BATCH" : "NO_CURRENT_TASK";
  const advice = waitingNames(role).length > 0 ? "Mail is waiting; run: swarmforge claim" : "No mail is waiting.";
  return new Failure("environment", token, `${token}\nYou hold no work, so nothing was completed. ${advice}`);
}
