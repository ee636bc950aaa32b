import type { Project, Role } from "../../project/project.ts";
import { needsApproval } from "../../protocol/routing.ts";
import { isOurDaemonRunning } from "../../store/locks.ts";
import { currentWork, stateFailure } from "../../store/mail/inbox.ts";
import { gitHandoffsFrom, offersNear } from "../../store/mail/outboxes.ts";
import { eventually } from "../../system/clock.ts";
import { exists } from "../../system/fs/read.ts";
import { blockingHolds } from "../work/progress.ts";

export const WAITING_FOR_APPROVAL = "WAITING_FOR_APPROVAL";
const DELIVERY_WAIT_MS = 1000;

/** Gives a running daemon a moment to deliver or hold what the role has just sent. */
export async function letOwnMailLeave(project: Project, role: Role): Promise<void> {
  const leaving = gitHandoffsFrom(project, role, offersNear(project, role));
  if (leaving.length === 0 || currentWork(role).length > 0 || !isOurDaemonRunning(project.root)) return;
  await eventually(() => !leaving.some(({ path }) => exists(path)), DELIVERY_WAIT_MS);
}

/** A handoff that is still in an outbox counts only if it is going to be held. */
export function refuseWhileHeld(project: Project, role: Role): void {
  if (!project.profile.waitsForApproval) return;
  const coming = gitHandoffsFrom(project, role, offersNear(project, role)).filter((mail) =>
    needsApproval(mail.handoff, project),
  );
  const paths = [...blockingHolds(project, role), ...coming].map((mail) => mail.path);
  if (paths.length === 0) return;
  const advice = "Stop here. You will be woken when the operator has decided and there is work for you.";
  throw stateFailure(WAITING_FOR_APPROVAL, "current git handoff is still active", paths, advice);
}
