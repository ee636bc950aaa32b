import type { Project } from "../../project/project.ts";
import { isApproved, isGitHandoff, recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { senderOf } from "../../protocol/routing.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import { returnsOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { readTasks } from "../../store/tasks.ts";

const MAX_RETURNS = 5;

function isAtGate(handoff: Handoff, { roles, pipeline, approval }: Project): boolean {
  const sender = senderOf(handoff, roles);
  if (typeof approval === "object")
    return sender !== undefined && approval.after.some((name) => findNamed(roles, name) === sender);
  if (approval === "off" || new Set(recipientsOf(handoff)).size !== 1) return false;
  if (header(handoff, "from") === "master") return true;
  return sender !== undefined && sender === pipeline.master && roles.some((role) => role.name === "specifier");
}

/** Which return of its task this is, if it is one too many to pass unseen. */
export function excessReturnOf(handoff: Handoff, project: Project, tasks?: Tasks): number | undefined {
  if (courseOf(handoff, project.pipeline) !== "return") return undefined;
  const number = Math.max(0, ...(tasks ?? readTasks(project.root)).of(handoff).map(returnsOf)) + 1;
  return number >= (project.config.maxReturns ?? MAX_RETURNS) ? number : undefined;
}

/** Whether the operator must approve this handoff before it is delivered. */
export function needsApproval(handoff: Handoff, project: Project, tasks?: Tasks): boolean {
  if (!isGitHandoff(handoff) || isApproved(handoff)) return false;
  return isAtGate(handoff, project) || excessReturnOf(handoff, project, tasks) !== undefined;
}
