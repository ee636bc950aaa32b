// A worker that is away holds up only what it holds.

import type { Project } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { isPool } from "../../project/roles.ts";
import { isRedone } from "../../protocol/fields.ts";
import { isOnlyToMerge } from "../../protocol/tasks/course.ts";
import { isAbsence } from "../../protocol/wake.ts";
import type { AgentRecord } from "../../store/daemon-state.ts";
import { Desk } from "../../store/desk.ts";
import { takeSteps } from "../../store/journal/steps.ts";
import { isAttending } from "../../store/locks.ts";
import { keeperOf, queuePath, waitingNames } from "../../store/mail/inbox.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { fileIn, readSoundMail } from "../../store/mail/mail.ts";
import { bestEffort } from "../../system/failure.ts";

/** Its agent is lost, at a limit, or was ended by `down`; or its machine is not there. */
export function isAway({ root }: Project, worker: Worker, agent: AgentRecord | undefined): boolean {
  if (agent?.state === "gone" || agent?.state === "limited") return true;
  if (!isAbsence(agent?.obstacle)) return false;
  return worker.machine !== undefined || bestEffort(() => Desk.of(root, worker.name).launch(root))?.isUp === false;
}

/** The workers that are away while another of their role is not. */
export function coveredWorkers(project: Project, agents: Record<string, AgentRecord>): Worker[] {
  return project.roles.filter(isPool).flatMap(({ workers }) => {
    const away = workers.filter(
      (worker) => isAway(project, worker, agents[worker.name]) && !isAttending(project.root, worker),
    );
    return away.length < workers.length ? away : [];
  });
}

/** What waits for this worker alone: its copies to merge, and work that has come back to it. */
export function keptFor(
  project: Project,
  worker: Worker,
  isWanted: (name: string) => boolean = () => true,
): { toMerge: Mail[]; toMend: Mail[] } {
  const { role } = worker;
  const names = waitingNames(role).filter((name) => keeperOf(role, name) === worker && isWanted(name));
  const mail = readSoundMail(names.map((name) => fileIn(role.mailbox.place("inbox/new"), name)));
  const toMerge = mail.filter(({ handoff }) => isOnlyToMerge(handoff, project.pipeline));
  return { toMerge, toMend: mail.filter((own) => !toMerge.includes(own)) };
}

/** Lets any worker of the role take these. Each is one rename. Call with the queue locked. */
export function openToAll({ root }: Project, role: Role, mail: Mail[]): void {
  const set = { task_base_commit: undefined };
  for (const { path, name, handoff } of mail) {
    // The base of work that was claimed before is the other worker's own.
    const wasClaimed = isRedone(handoff);
    takeSteps(root, [{ do: "move", path, to: queuePath(role, name, undefined), set: wasClaimed ? set : undefined }]);
  }
}
