import type { CallerContext } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { gitBody, noteBody } from "../../protocol/bodies.ts";
import { composeHandoff, HANDOFF_LIMIT, header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { submitId, submitName } from "../../protocol/names.ts";
import { interpretDraft } from "../../protocol/request.ts";
import { instant } from "../../protocol/time.ts";
import type { Numbering } from "../../store/mail/sequence.ts";
import type { Work } from "../../store/mail/work.ts";
import { itemsOf } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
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
  context: CallerContext,
  source: DraftSource,
  inProcess: Work[],
  dryRun: boolean,
): Promise<Outgoing> {
  const { project } = context;
  const sender = context.worker.role;
  const request = interpretDraft(source.draft, project.roles, project.profile);
  const current = inProcess.flatMap(itemsOf);
  const { type, recipients, priority, message, problems, notices } = request;
  const sending = { source, request, inProcess, current, dryRun };
  const git = type === "git_handoff" ? (await import("./git-headers.ts")).gitHeaders(context, sending) : {};
  if (problems.length > 0) throw invalidDraft(source.label, problems);
  const follows = current.flatMap(({ handoff }) => header(handoff, "id") ?? []).join(",") || undefined;
  return { recipients, headers: { from: sender.name, priority, type, message, follows, ...git }, notices };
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
  { sequence, at }: Numbering,
): { id: string; name: string; text: string } {
  const { from = "", priority = "", commit, message = "" } = headers;
  const id = submitId(at, sequence, from);
  const body = commit
    ? gitBody(from, commit, project.profile.send.structuredBody, headers["non-forwarding"] !== undefined)
    : noteBody(message);
  const text = composeHandoff(
    { ...headers, id, to: recipients.join(","), created_at: instant(Math.min(at, Date.now())) },
    body,
  );
  if (Buffer.byteLength(text) > HANDOFF_LIMIT) {
    throw new Failure(
      "refused",
      "too-large",
      "The handoff would pass the limit of 8 MiB. Hand off a commit that changes fewer files.",
    );
  }
  return { id, name: submitName(priority, id, recipients), text };
}
