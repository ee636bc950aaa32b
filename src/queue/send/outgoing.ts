import type { CallerContext } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import { postingMailbox } from "../../project/project.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { poolName } from "../../project/roles.ts";
import { gitBody, headlineOf, noteBody } from "../../protocol/bodies.ts";
import { DEFAULT_PRIORITY } from "../../protocol/fields.ts";
import { composeHandoff, HANDOFF_LIMIT } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { submitId, submitName } from "../../protocol/names.ts";
import { interpretDraft } from "../../protocol/request.ts";
import { REVERSE_PRIORITY } from "../../protocol/tasks/course.ts";
import { instant } from "../../protocol/time.ts";
import type { Mail } from "../../store/mail/mail.ts";
import type { Numbering } from "../../store/mail/sequence.ts";
import { takeNumbers } from "../../store/mail/sequence.ts";
import type { Work } from "../../store/mail/work.ts";
import { idsOf, itemsOf } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import type { DraftSource } from "./draft-source.ts";
import { invalidDraft } from "./draft-source.ts";

/** A handoff that has passed every check but those that need the queue locked. */
export interface Outgoing {
  recipients: string[];
  headers: OwnedBy<"submit">;
  /** All of it. */
  message?: string;
  finishes?: Mail[];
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
  const { type, recipients, priority = DEFAULT_PRIORITY, message, problems, notices } = request;
  const sending = { source, request, inProcess, current, dryRun };
  const git = type === "git_handoff" ? await (await import("./git-headers.ts")).gitParts(context, sending) : undefined;
  if (problems.length > 0) throw invalidDraft(source.label, problems);
  const common = {
    from: sender.name,
    sent_by: poolName(context.worker),
    priority,
    type,
    message: message && headlineOf(message),
    follows: idsOf(current),
  };
  return { recipients, headers: { ...common, ...git?.headers }, message, finishes: git?.finishes, notices };
}

/** The forward file, then any reverse copies. What is sent back must not be merged further up. */
export function partsOf(project: Project, sender: Role, outgoing: Outgoing): Outgoing[] {
  const { commit, course } = outgoing.headers;
  const reverses = commit !== undefined && course !== "return" && project.profile.send.propagates;
  const headers: OwnedBy<"submit"> = {
    ...outgoing.headers,
    priority: REVERSE_PRIORITY,
    course: undefined,
    "non-forwarding": "true",
  };
  const copies = reverses ? project.pipeline.reverseRecipients(sender) : [];
  return [outgoing, ...copies.map(({ name }) => ({ ...outgoing, recipients: [name], headers }))];
}

/** The files of one sending, each with the sender's next number. Call with the queue locked. */
export function numbered<Part, File extends { name: string }>(
  project: Project,
  sender: Worker,
  parts: Part[],
  compose: (part: Part, numbering: Numbering) => File,
): (File & { path: string })[] {
  const mailbox = postingMailbox(project, sender);
  const isTaken = ({ name }: File): boolean =>
    exists(mailbox.file("outbox", name)) || exists(sender.role.mailbox.file("sent", name));
  for (;;) {
    const { sequence, at } = takeNumbers(project, mailbox, parts.length);
    const files = parts.map((part, index) => compose(part, { sequence: sequence + index, at }));
    // Only a counter that was set back can repeat a name.
    if (!files.some(isTaken)) return files.map((file) => ({ ...file, path: mailbox.file("outbox", file.name) }));
  }
}

export function composeFile(
  project: Project,
  { recipients, headers, message = "" }: Outgoing,
  { sequence, at }: Numbering,
): { id: string; name: string; text: string } {
  const { from = "", priority = "", commit } = headers;
  const id = submitId(at, sequence, from);
  const body = commit
    ? gitBody(from, commit, project.profile.send.structuredBody, headers["non-forwarding"] !== undefined) +
      (message && `\n${message}\n`)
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
