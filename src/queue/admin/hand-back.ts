import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { isPool } from "../../project/roles.ts";
import { takeSteps } from "../../store/journal/steps.ts";
import { withdrawalOf } from "../../store/mail/withdrawal.ts";
import { currentWork } from "../../store/mail/work.ts";
import { keptFor, openToAll } from "../pool/away.ts";
import { planCompletion } from "../work/complete-work.ts";
import { hasForwarded } from "../work/progress.ts";
import { requeue } from "./release.ts";

/** Takes a leaving worker's work from it. What it has handed on is completed, since another worker would only do it again. */
export function handBack(project: Project, worker: Worker, isRemoved: boolean): void {
  for (const work of currentWork(worker)) {
    if (hasForwarded(project, worker, work)) takeSteps(project.root, planCompletion(work).steps);
    else requeue(project, worker, [work]);
  }
  if (!isRemoved || !isPool(worker.role)) return;
  const { toMerge, toMend } = keptFor(project, worker);
  takeSteps(project.root, withdrawalOf(toMerge).steps);
  openToAll(project, worker.role, toMend);
}
