import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { gitBody, noteBody } from "../../protocol/bodies.ts";
import { isNonForwarding } from "../../protocol/fields.ts";
import { composeHandoff, HANDOFF_LIMIT, header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { submitId, submitName } from "../../protocol/names.ts";
import { interpretDraft, type Request } from "../../protocol/request.ts";
import { instant } from "../../protocol/time.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { isUnseen } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { describeAmbiguity, itemsOf } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import type { DraftSource } from "./draft-source.ts";
import { invalidDraft } from "./draft-source.ts";

/** A handoff that has passed every check but those that need the queue locked. */
export interface Outgoing {
  recipients: string[];
  headers: OwnedBy<"submit">;
  notices: string[];
}

/** Fails with all of the draft's problems at once. */
export async function prepareOutgoing(
  context: WorkerContext,
  source: DraftSource,
  inProcess: Work[],
): Promise<Outgoing> {
  const { project } = context;
  const sender = context.worker.role;
  const request = interpretDraft(source.draft, project.roles, project.profile);
  const current = inProcess.flatMap(itemsOf);
  const { type, recipients, priority, message, problems, notices } = request;
  const git = type === "git_handoff" ? await gitHeaders(context, source, request, inProcess, current) : {};
  if (problems.length > 0) throw invalidDraft(source.label, problems);
  const follows = current.flatMap(({ handoff }) => header(handoff, "id") ?? []).join(",") || undefined;
  return { recipients, headers: { from: sender.name, priority, type, message, follows, ...git }, notices };
}

async function gitHeaders(
  context: WorkerContext,
  source: DraftSource,
  request: Request,
  inProcess: Work[],
  current: Mail[],
): Promise<OwnedBy<"submit">> {
  const { project } = context;
  const { profile, pipeline } = project;
  const sender = context.worker.role;
  if (profile.send.completes && inProcess.some(isUnseen)) {
    const message =
      "Nothing was queued: you hold work that you have not been shown, and sending would complete it. First run: swarmforge claim";
    throw new Failure("refused", "work-unseen", message);
  }
  if (profile.send.propagates && current.some(({ handoff }) => isNonForwarding(handoff))) {
    const message =
      "Current inbound handoff is non-forwarding; do not send a git_handoff. When it is merged, run: swarmforge complete";
    throw new Failure("environment", "non-forwarding", message);
  }
  const { artifactsOf, checkDescent, offeredCommit } = await import("./offered-commit.ts");
  const commit = offeredCommit(context, request, source.path);
  const plain = { role: sender.name, task: request.task, task_id: request.taskId, commit };
  if (!profile.send.tracksTasks && request.task && exists(statePath(project.root, "cards"))) {
    const fault = (await import("./task-identity.ts")).missingCardNotice(
      project,
      request.taskId ?? request.task,
      request.task,
    );
    request.notices.push(...fault);
  }
  if (!profile.send.tracksTasks || commit === undefined) return plain;

  if (inProcess.length > 1)
    request.problems.push({
      message: `Ambiguous current work: ${describeAmbiguity(inProcess)} Run: swarmforge doctor --fix`,
    });
  const { task, taskId, carries } = (await import("./task-identity.ts")).identifyTask(
    project,
    sender,
    current,
    request,
  );
  const base = current[0] && header(current[0].handoff, "task_base_commit");
  if (base) checkDescent(ownCheckout(context), commit, base, request);
  if (request.problems.length > 0) return plain;
  return {
    ...plain,
    task,
    task_id: taskId,
    artifacts: artifactsOf(ownCheckout(context), commit, base).join(",") || undefined,
    task_base_commit: base,
    carries: carries.length > 0 ? JSON.stringify(carries) : undefined,
    "non-forwarding": profile.send.propagates && sender === pipeline.last ? "true" : undefined,
  };
}

/** The forward file, then any reverse copies. */
export function partsOf(project: Project, sender: Role, outgoing: Outgoing): Outgoing[] {
  const reverses = outgoing.headers.commit !== undefined && project.profile.send.propagates;
  const headers: OwnedBy<"submit"> = { ...outgoing.headers, priority: "00", "non-forwarding": "true" };
  const copies = reverses ? project.pipeline.reverseRecipients(sender) : [];
  return [outgoing, ...copies.map(({ name }) => ({ ...outgoing, recipients: [name], headers }))];
}

export function composeFile(
  project: Project,
  { recipients, headers }: Outgoing,
  sequence: number,
  at: number,
): { id: string; name: string; text: string } {
  const { from = "", priority = "", commit, message = "" } = headers;
  const id = submitId(at, sequence, from);
  const body = commit
    ? gitBody(from, commit, project.profile.send.structuredBody, headers["non-forwarding"] !== undefined)
    : noteBody(message);
  const text = composeHandoff({ ...headers, id, to: recipients.join(","), created_at: instant(at) }, body);
  if (Buffer.byteLength(text) > HANDOFF_LIMIT) {
    throw new Failure(
      "refused",
      "too-large",
      "The handoff would pass the limit of 8 MiB. Hand off a commit that changes fewer files.",
    );
  }
  return { id, name: submitName(priority, id, recipients), text };
}
