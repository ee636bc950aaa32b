import { COMMIT_DIGITS, commitOf } from "../protocol/fields.ts";
import { header } from "../protocol/handoff.ts";
import { isOneOf, RECEIVE_MODES, type ReceiveMode } from "../protocol/roles.ts";
import { needsApproval } from "../protocol/routing.ts";
import { plural } from "../protocol/text.ts";
import { heldWork, soleWork, stateFailure, type Work, waitingNames } from "../store/inbox.ts";
import { isOurDaemonRunning, withQueue } from "../store/locks.ts";
import { refuseLostWorktree } from "../store/lost-worktree.ts";
import type { Mail } from "../store/mail.ts";
import { clearMark, hasMark } from "../store/marks.ts";
import { gitHandoffsFrom, offersNear } from "../store/outboxes.ts";
import type { Project, Role } from "../store/project.ts";
import { blockingHolds, hasForwarded } from "../store/role-state.ts";
import { eventually, sleep } from "../system/clock.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { gitFolderOf, hasLooseObject } from "../system/git-layout.ts";
import { exists } from "../system/read.ts";
import { Stillness } from "../system/stillness.ts";
import {
  lacksStamp,
  NotStillYet,
  nextMail,
  servable,
  stampLate,
  type Taking,
  takeMail,
  workAfterTidying,
} from "./take-work.ts";

/** Work to print. Call `acknowledge` once it has been printed: only then is it the agent's. */
export interface Claimed {
  work: Work;
  items: Mail[];
  resumed: boolean;
}

export interface ClaimResult {
  claimed?: Claimed;
  notices: string[];
}

export const WAITING_FOR_APPROVAL = "WAITING_FOR_APPROVAL";
const DELIVERY_WAIT_MS = 1000;
const STILLNESS_WAITS = 6;

export function receiveModeOf(role: Role): ReceiveMode {
  if (isOneOf(RECEIVE_MODES, role.mode)) return role.mode;
  const advice = "Set column 7 of .swarmforge/roles.tsv to task or batch.";
  throw stateFailure("INVALID_RECEIVE_MODE", `${role.mode} for role ${role.name}`, [], advice);
}

/** Takes the role's next work, or gives back what it holds. Without `forced`, work of either shape resumes. */
export async function claim(project: Project, role: Role, forced?: ReceiveMode): Promise<ClaimResult> {
  const mode = forced ?? receiveModeOf(role);
  let stillness: Stillness | undefined;
  const taking: Taking = { project, role, notices: [], stillness: () => (stillness ??= new Stillness()) };
  if (project.profile.waitsForApproval) await letOwnMailLeave(project, role);
  let baseKnown = !project.profile.tracksTasks || !gitFolderOf(role.worktree);
  for (let waits = 0; ; ) {
    try {
      const claimed = withQueue(project.root, () => takeOrResume(taking, mode, forced, baseKnown));
      if (claimed !== "needs-base") {
        if (claimed)
          taking.notices.push(...resumeNotice(project, role, claimed), ...(await prepare(project, role, claimed)));
        return { claimed, notices: taking.notices };
      }
      // Git must not run under the lock, nor at all when there is nothing to claim.
      const { resolveCommit } = await import("../system/git.ts");
      taking.base = bestEffort(() => resolveCommit(role.worktree, "HEAD"))?.slice(0, COMMIT_DIGITS);
      baseKnown = true;
    } catch (error) {
      if (!(error instanceof NotStillYet)) throw error;
      if (++waits > STILLNESS_WAITS) taking.stillness = undefined;
      await sleep(error.waitMs);
    }
  }
}

/** Resumed work had no mark when it was read. Any that it has now is a rejection's, which was not printed. */
export function acknowledge(role: Role, { work, resumed }: Claimed): void {
  if (!resumed) clearMark(role, work.path, "unseen");
}

function takeOrResume(
  taking: Taking,
  mode: ReceiveMode,
  forced: ReceiveMode | undefined,
  baseKnown: boolean,
): Claimed | undefined | "needs-base" {
  const { project, role } = taking;
  const read = (work: Work): Mail[] => work.files.flatMap((path) => servable(taking, path) ?? []);
  const held = workAfterTidying(role);
  refuseOtherShape(
    held,
    forced,
    "TASK_IN_PROCESS_IS_BATCH",
    "TASK_IN_PROCESS_IS_SINGLE",
    "use ready_for_next.sh or done_with_current.sh.",
  );
  const current = soleWork(held);
  const items = current ? read(current) : [];
  if (current && items.length > 0) {
    // Only now, as reading the files may have repaired one and so marked the work.
    const unseen = hasMark(role, current.path, "unseen");
    const unstamped = unseen ? items.filter(lacksStamp) : [];
    if (unstamped.length === 0) return { work: current, items, resumed: !unseen };
    if (!baseKnown) return "needs-base";
    stampLate(taking, unstamped);
    return { work: current, items: read(current), resumed: false };
  }
  if (current && workAfterTidying(role).length > 0) {
    throw stateFailure(
      "AMBIGUOUS_TASK_STATE",
      "the work in process is still being written.",
      [current.path],
      "Run this command again.",
    );
  }
  refuseWhileHeld(project, role);
  const mail = nextMail(taking, mode);
  if (mail.length === 0) return undefined;
  if (!baseKnown) return "needs-base";
  const work = takeMail(taking, mail, mode);
  return { work, items: read(work), resumed: false };
}

export function refuseOtherShape(
  held: Work[],
  forced: ReceiveMode | undefined,
  ifBatch: string,
  ifSingle: string,
  text: string,
): void {
  const others = forced ? held.filter((work) => work.isBatch !== (forced === "batch")) : [];
  if (others.length > 0)
    throw stateFailure(
      forced === "task" ? ifBatch : ifSingle,
      text,
      others.map((work) => work.path),
    );
}

async function letOwnMailLeave(project: Project, role: Role): Promise<void> {
  const leaving = gitHandoffsFrom(project, role, offersNear(project, role));
  if (leaving.length === 0 || heldWork(role).length > 0 || !isOurDaemonRunning(project.root)) return;
  await eventually(() => !leaving.some(({ path }) => exists(path)), DELIVERY_WAIT_MS);
}

/** A handoff that is still in an outbox counts only if it is going to be held. */
function refuseWhileHeld(project: Project, role: Role): void {
  if (!project.profile.waitsForApproval) return;
  const coming = gitHandoffsFrom(project, role, offersNear(project, role)).filter((mail) =>
    needsApproval(mail.handoff, project),
  );
  const paths = [...blockingHolds(project, role), ...coming].map((mail) => mail.path);
  if (paths.length === 0) return;
  const advice = "Stop here. You will be woken when the operator has decided and there is work for you.";
  throw stateFailure(WAITING_FOR_APPROVAL, "current git handoff is still active", paths, advice);
}

function resumeNotice(project: Project, role: Role, { resumed, work }: Claimed): string[] {
  if (!resumed) return [];
  const waiting = waitingNames(role).length;
  const forwarded = hasForwarded(project, role, work) ? " and have handed on" : "";
  const behind =
    waiting > 0 ? ` ${plural(waiting, "more handoff")} ${waiting === 1 ? "waits" : "wait"} behind it.` : "";
  return [`Resumed work that you already hold${forwarded}.${behind} When it is finished, run: swarmforge complete`];
}

/** Merges the work's commits where the profile says so, and gives a notice for each that is gone. */
async function prepare(project: Project, role: Role, { items }: Claimed): Promise<string[]> {
  const commits = items.flatMap(({ handoff }) => {
    const [sender, commit] = [header(handoff, "from"), commitOf(handoff)];
    return sender && commit ? [{ sender, commit }] : [];
  });
  if (commits.length > 0 && project.profile.mergesOnClaim) refuseLostWorktree(project, role);
  const gitFolder = commits.length > 0 ? gitFolderOf(role.worktree) : undefined;
  if (!gitFolder) return [];
  const { mergesOnClaim } = project.profile;
  const wanted = mergesOnClaim ? commits : commits.filter(({ commit }) => !hasLooseObject(gitFolder, commit));
  if (wanted.length === 0) return [];
  const { goneMessage, mergeAll, missingAmong } = await import("./merge.ts");
  try {
    const gone = mergesOnClaim ? await mergeAll(project, role, wanted) : missingAmong(role, wanted);
    return gone.map(goneMessage);
  } catch (error) {
    if (!(error instanceof Failure) || mergesOnClaim) throw error;
    return [];
  }
}
