import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { type AuditCandidate, isSameCandidate } from "../../protocol/formats/audit-record.ts";
import { auditRecordStep, auditRecordsOf, removalOf, withAuditLock } from "../../store/audit-records.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { sha256 } from "../../system/digest.ts";
import { auditCountStep } from "../board/audit-count.ts";
import type { Outgoing } from "./outgoing.ts";

function candidateOf(sender: Worker, outgoing: Outgoing, draftText: string): AuditCandidate {
  const { headers } = outgoing;
  return {
    version: 1,
    sender: sender.name,
    "task-id": headers.task_id ?? "",
    type: "git_handoff",
    recipients: outgoing.recipients,
    priority: headers.priority ?? "",
    task: headers.task ?? "",
    commit: headers.commit ?? "",
    artifacts: headers.artifacts?.split(",") ?? [],
    "task-base-commit": headers.task_base_commit ?? "",
    "non-forwarding": headers["non-forwarding"] !== undefined,
    "draft-fingerprint": sha256(draftText),
  };
}

/**
 * A git handoff passes only when it repeats the sender's last challenged one exactly. Then `send` gets the steps
 * that clear the record, to take with its own. Otherwise it is challenged. Call with the queue locked.
 */
export function throughAuditGate<T>(
  project: Project,
  sender: Worker,
  outgoing: Outgoing,
  draftText: string,
  send: (clearing: Step[]) => T,
): T | "challenged" {
  const { root } = project;
  return withAuditLock(root, () => {
    const candidate = candidateOf(sender, outgoing, draftText);
    const records = auditRecordsOf(root, sender.name);
    if (records.some((record) => isSameCandidate(record.candidate, candidate))) return send(removalOf(records));
    // The record comes last: if any step fails there is none, and the next call is challenged too.
    const counting = auditCountStep(root, candidate["task-id"], candidate.task);
    takeSteps(root, [...removalOf(records), ...counting, auditRecordStep(root, candidate)]);
    return "challenged";
  });
}

/** Any other call in between, a note or a refused draft, means that the audit must be done again. */
export async function cancelChallenge(project: Project, sender: Worker): Promise<void> {
  const { root } = project;
  if (auditRecordsOf(root, sender.name).length === 0) return;
  await withQueue(root, () => withAuditLock(root, () => takeSteps(root, removalOf(auditRecordsOf(root, sender.name)))));
}
