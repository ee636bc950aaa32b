import { refuseLent, workerNamed } from "../../project/acting-worker.ts";
import type { WorkerContext } from "../../project/context.ts";
import { speaksUpstream } from "../../project/context.ts";
import { loadWritableProject } from "../../project/project.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import { uncancelled } from "../../protocol/tasks/duties.ts";
import { ROLES_CHANGED, withQueue } from "../../store/locks.ts";
import { claimableNames } from "../../store/mail/inbox.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { isUnseen, markSeen, markStart } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { sleep } from "../../system/clock.ts";
import { errorCode } from "../../system/failure.ts";
import { Stillness } from "../../system/fs/stillness.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { plural } from "../../text/wording.ts";
import { letOwnMailLeave, refuseWhileHeld } from "../approval/guard.ts";
import { stateFailure } from "../refusal.ts";
import type { Assignment } from "../tasks/assignment.ts";
import { assignmentOf, hasTask, headOf } from "../tasks/assignment.ts";
import { inboundOf, receiveCommits } from "./inbound-commits.ts";
import { hasForwarded } from "./progress.ts";
import {
  lacksStamp,
  NotStillYet,
  nextMail,
  servable,
  stampLate,
  type Taking,
  takeMail,
  workAfterTidying,
} from "./take-mail.ts";
import { receiveModeOf, refuseOtherShape, soleWork } from "./work-shape.ts";

/** Work to print. Call `acknowledge` once it has been printed: only then is it the agent's. */
export interface Claimed {
  work: Work;
  items: Mail[];
  resumed: boolean;
  /** No claim before this one has stamped it. */
  isFresh?: boolean;
  /** Absent if it has no task. */
  assignment?: Assignment;
}

export interface ClaimResult {
  claimed?: Claimed;
  notices: string[];
}

const STILLNESS_WAITS = 6;

/** Takes the worker's next work, or gives back what it has. Without `forced`, work of either shape resumes. */
export async function claimWork(context: WorkerContext, forced?: ReceiveMode): Promise<ClaimResult> {
  for (;;) {
    try {
      return await claimAsRead(context, forced);
    } catch (error) {
      if (errorCode(error) !== ROLES_CHANGED) throw error;
      // A waiting claim outlives many a change. Whoever goes on to show its work must see the new roles too.
      context.project = loadWritableProject(context.project.root, context.env);
      context.worker = workerNamed(context.project, context.worker.name);
    }
  }
}

async function claimAsRead(context: WorkerContext, forced: ReceiveMode | undefined): Promise<ClaimResult> {
  const { project, worker } = context;
  refuseLent(worker);
  const mode = forced ?? receiveModeOf(worker.role);
  const taking: Taking = { project, worker, notices: [], stillness: new Stillness() };
  if (project.profile.claim.waitsForApproval) await letOwnMailLeave(project, worker);
  let baseKnown = !project.profile.send.tracksTasks || !gitFolderOf(worker.worktree);
  for (let waits = 0; ;) {
    try {
      const claimed = await withQueue(project.root, () => takeOrResume(taking, mode, forced, baseKnown), context);
      if (claimed !== "needs-base") {
        if (claimed) taking.notices.push(...(await receive(context, claimed, taking.base)));
        return { claimed, notices: taking.notices };
      }
      // Git must not run under the lock, nor at all when there is nothing to claim.
      taking.base = await headOf(context, worker);
      baseKnown = true;
    } catch (error) {
      if (!(error instanceof NotStillYet)) throw error;
      if (++waits > STILLNESS_WAITS) taking.stillness = undefined;
      await sleep(error.waitMs);
    }
  }
}

/** Learns the work's tasks, notes where the worker's own commits for them will begin, and merges. Gives notices. */
async function receive(context: WorkerContext, claimed: Claimed, base: string | undefined): Promise<string[]> {
  const { project, worker } = context;
  const { work, items, isFresh } = claimed;
  claimed.assignment = items.some(hasTask)
    ? assignmentOf(
        project,
        worker,
        work,
        items,
        isFresh && !items.some(({ handoff }) => header(handoff, "released_at")),
      )
    : undefined;
  const duties = claimed.assignment?.duties ?? [];
  const isMergeDue = base === undefined && inboundOf(items).length > 0;
  if (isFresh && !isMergeDue && duties.some(({ kind }) => kind === "open")) {
    // The work is claimed by now, and a git that fails must not keep it from being shown.
    const start = base ?? (await headOf(context, worker).catch(() => undefined));
    if (start) markStart(work, [start]);
  }
  return [...resumeNotice(context, claimed), ...(await receiveCommits(context, uncancelled(items, duties)))];
}

/** Resumed work keeps any mark: a rejection made it after the work was read, and the agent has not seen that. */
export function acknowledge({ work, resumed }: Claimed): void {
  if (!resumed) markSeen(work);
}

function takeOrResume(
  taking: Taking,
  mode: ReceiveMode,
  forced: ReceiveMode | undefined,
  baseKnown: boolean,
): Claimed | undefined | "needs-base" {
  const { project, worker } = taking;
  const read = (work: Work): Mail[] => work.files.flatMap((file) => servable(taking, file) ?? []);
  const inProcess = workAfterTidying(worker);
  refuseOtherShape("claim", inProcess, forced);
  const current = soleWork(inProcess);
  const items = current ? read(current) : [];
  if (current && items.length > 0) {
    // Only now, as reading the files may have repaired one and so marked the work.
    const unseen = isUnseen(current);
    const unstamped = unseen ? items.filter(lacksStamp) : [];
    if (unstamped.length === 0) return { work: current, items, resumed: !unseen };
    if (!baseKnown) return "needs-base";
    stampLate(taking, unstamped);
    return { work: current, items: read(current), resumed: false, isFresh: unstamped.length === items.length };
  }
  if (current && workAfterTidying(worker).length > 0) {
    throw stateFailure(
      "AMBIGUOUS_TASK_STATE",
      "the work in process is still being written.",
      [current.path],
      "Run this command again.",
    );
  }
  refuseWhileHeld(project, worker);
  const mail = nextMail(taking, mode);
  if (mail.length === 0) return undefined;
  if (!baseKnown) return "needs-base";
  const work = takeMail(taking, mail, mode);
  return { work, items: read(work), resumed: false, isFresh: true };
}

function resumeNotice(context: WorkerContext, { resumed, work }: Claimed): string[] {
  if (!resumed) return [];
  const { project, worker } = context;
  const ending = speaksUpstream(context) ? "run: swarmforge complete" : "run its THEN: commands.";
  const waiting = claimableNames(worker).length;
  const forwarded = hasForwarded(project, worker, work) ? " and have handed on" : "";
  const behind =
    waiting > 0 ? ` ${plural(waiting, "more handoff")} ${waiting === 1 ? "waits" : "wait"} behind it.` : "";
  return [`Resumed work that you already hold${forwarded}.${behind} When it is finished, ${ending}`];
}
