import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { isPool, isRootWorker, sharingName } from "../../project/roles.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { courseOf, isOnlyToMerge } from "../../protocol/tasks/course.ts";
import { lastWorkerOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import type { Addressee } from "../../store/mail/copies.ts";

/** The copies that a role gets of a handoff: one, unless it is for each worker of a pool to merge. */
export function addresseesOf(
  { pipeline }: Project,
  role: Role,
  handoff: Handoff,
  tasks: Tasks | undefined,
): Addressee[] {
  if (!isPool(role)) return [{ role, suffix: sharingName(role) }];
  if (isOnlyToMerge(handoff, pipeline))
    return role.workers.map(({ name }) => ({ role, suffix: name, isForEach: true }));
  const [returned] = courseOf(handoff, pipeline) === "return" ? (tasks?.of(handoff) ?? []) : [];
  return [{ role, suffix: findNamed(role.workers, returned && lastWorkerOf(returned, role.name))?.name }];
}

/** The worker whose copy decides where the task is: for finished work the one in the root. */
export function decidingWorker(addressees: Addressee[]): string | undefined {
  const pooled = addressees.filter(({ role }) => isPool(role));
  const inRoot = pooled.find(
    ({ role, suffix, isForEach }) =>
      isForEach && role.workers.some((worker) => worker.name === suffix && isRootWorker(worker)),
  );
  return (inRoot ?? pooled.find((own) => own === addressees[0]))?.suffix;
}
