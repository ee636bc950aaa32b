import type { Project } from "../../project/project.ts";
import { isApproved, isGitHandoff, recipientsOf } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import { senderOf } from "../../protocol/routing.ts";

/** Whether the operator must approve this handoff before it is delivered. */
export function needsApproval(handoff: Handoff, { roles, pipeline, hasApprovals }: Project): boolean {
  if (!hasApprovals || !isGitHandoff(handoff) || isApproved(handoff) || new Set(recipientsOf(handoff)).size !== 1)
    return false;
  if (header(handoff, "from") === "master") return true;
  const sender = senderOf(handoff, roles);
  return sender !== undefined && sender === pipeline.master && roles.some((role) => role.name === "specifier");
}
