import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { isOurDaemonRunning } from "../../store/locks.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { pathsOf } from "../../store/mail/mail.ts";
import { gitHandoffsBy, heldFiles, offersNear } from "../../store/mail/outboxes.ts";
import { currentWork } from "../../store/mail/work.ts";
import { eventually } from "../../system/clock.ts";
import { exists } from "../../system/fs/read.ts";
import { stateFailure } from "../refusal.ts";
import { needsApproval } from "./rule.ts";

export const WAITING_FOR_APPROVAL = "WAITING_FOR_APPROVAL";
const DELIVERY_WAIT_MS = 1000;

/** The worker's own handoffs that make its claims wait. */
export function blockingHolds(project: Project, worker: Worker): Mail[] {
  return project.profile.claim.waitsForApproval ? gitHandoffsBy(project, worker, heldFiles(project)) : [];
}

/** Gives a running daemon a moment to deliver or hold what the worker has just sent. */
export async function letOwnMailLeave(project: Project, worker: Worker): Promise<void> {
  const { role } = worker;
  const leaving = gitHandoffsBy(project, worker, offersNear(project, role));
  if (leaving.length === 0 || currentWork(worker).length > 0 || !isOurDaemonRunning(project.root)) return;
  await eventually(() => !leaving.some(({ path }) => exists(path)), DELIVERY_WAIT_MS);
}

/** With those that are still in an outbox, and are going to be held. */
export function holdsAhead(project: Project, worker: Worker): Mail[] {
  if (!project.profile.claim.waitsForApproval) return [];
  const leaving = gitHandoffsBy(project, worker, offersNear(project, worker.role));
  return [...blockingHolds(project, worker), ...leaving.filter(({ handoff }) => needsApproval(handoff, project))];
}

export function refuseWhileHeld(project: Project, worker: Worker): void {
  const paths = pathsOf(holdsAhead(project, worker));
  if (paths.length === 0) return;
  const advice = "Stop here. You will be woken when the operator has decided and there is work for you.";
  throw stateFailure(WAITING_FOR_APPROVAL, "current git handoff is still active", paths, advice);
}
