import type { Context } from "../../project/context.ts";
import { header } from "../../protocol/handoff.ts";
import { stemOf } from "../../protocol/names.ts";
import { parseInstant } from "../../protocol/time.ts";
import { heldMail } from "../../queue/approval/holds.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { duration } from "../../text/duration.ts";
import { firstFew } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";

interface Approval extends Record<"from" | "to" | "task" | "commit" | "created_at", string | undefined> {
  id: string;
  path: string;
  artifacts: string[];
}

function approvalOf({ name, path, handoff }: Mail): Approval {
  const [from, to, task, commit, created_at] = (["from", "to", "task", "commit", "created_at"] as const).map((field) =>
    header(handoff, field),
  );
  const artifacts = header(handoff, "artifacts")?.split(",") ?? [];
  return { id: stemOf(name), path, from, to, task, commit, created_at, artifacts };
}

/** Lists the handoffs that are held. */
export function approvals({ project }: Context): Answer {
  const held = heldMail(project).map(approvalOf);
  const lines = held.flatMap(({ id, from, to, task, commit, created_at, artifacts }) => {
    const age = duration(Math.max(0, Date.now() - (parseInstant(created_at) ?? Date.now())));
    const files = artifacts.length > 0 ? [`  ${firstFew(artifacts, 10)}`] : [];
    return [id, `  ${task}: ${from} to ${to}, commit ${commit}, held for ${age}`, ...files];
  });
  const advice =
    held.length > 0
      ? "Decide with: swarmforge approve ID, or swarmforge reject ID --comment TEXT"
      : "Nothing is held for approval.";
  return { text: () => lines, json: () => ({ approvals: held }), notices: [advice] };
}
