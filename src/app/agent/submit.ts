import type { CallerContext } from "../../project/context.ts";
import { DRAFT_LIMIT } from "../../protocol/draft.ts";
import type { DraftSource } from "../../queue/send/draft-source.ts";
import { draftFromFile, draftFromFlags, draftFromText } from "../../queue/send/draft-source.ts";
import { sendDraft } from "../../queue/send/send.ts";
import { usageError } from "../../system/failure.ts";
import type { TextOrDefect } from "../../system/fs/read.ts";
import type { Tell } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";
import { afterCompletion } from "./complete.ts";
import type { Section } from "./sections.ts";
import { tellAgent } from "./sections.ts";

const AUDIT_ADVICE = [
  "Nothing was sent. Audit your work first:",
  "1. Read the inbound task again, with every source it names.",
  "2. Hold the work against each requirement, edge, failure and negative cases included.",
  "3. For each requirement, name your evidence, or call it a gap.",
  "4. Look through the diff, the checks, generated files and stray changes. Green checks are not proof.",
  "5. Fix what you find, commit, and audit once more.",
  "When nothing is left to fix, finish by running the handoff command again, unchanged.",
];

/** A draft file as it was typed, a stream to read it from, or its headers one by one. */
export type DraftInput =
  | { file: string }
  | { label: string; read: (limit: number) => TextOrDefect }
  | { fields: Partial<Record<"to" | "priority" | "task" | "commit" | "message", string>> };

function draftOf(context: CallerContext, input: DraftInput): DraftSource {
  if ("file" in input) return draftFromFile(context, input.file);
  if ("read" in input) return draftFromText(input.label, input.read(DRAFT_LIMIT));
  const { task, message } = input.fields;
  if (task === undefined && message === undefined && !context.project.profile.send.tracksTasks) {
    throw usageError("Add --task NAME to hand off a commit, or --message TEXT to send a note.");
  }
  return draftFromFlags(input.fields);
}

/** Checks a draft and queues it. Where that completes the worker's work, it goes on as `complete` does. */
export function submit(
  context: CallerContext,
  { draft, dryRun = false }: { draft: DraftInput; dryRun?: boolean },
  tell: Tell,
): Promise<void> {
  return sendAndTell(context, draftOf(context, draft), dryRun, tell);
}

export async function sendAndTell(
  context: CallerContext,
  source: DraftSource,
  dryRun: boolean,
  tell: Tell,
): Promise<void> {
  const result = await sendDraft(context, source, dryRun);
  const { notices } = result;
  if (result.outcome === "valid") {
    const json = (): object => ({ status: "HANDOFF_VALID", handoff: result.text });
    return tell({ text: () => [`HANDOFF VALID: ${source.label}`, "HANDOFF_NOT_QUEUED"], json, notices });
  }
  if (result.outcome === "audit-required") {
    const { taskId, commit } = result;
    const head = ["AUDIT_REQUIRED", "HANDOFF_NOT_QUEUED", `TASK_ID: ${taskId}`, `COMMIT: ${commit}`, ""];
    const json = (): object => ({ status: "AUDIT_REQUIRED", task_id: taskId, commit, advice: AUDIT_ADVICE.join("\n") });
    return tell({ text: () => [...head, ...AUDIT_ADVICE], json, notices });
  }
  const queued: Section = {
    text: () => result.files.map(({ path }) => `HANDOFF QUEUED: ${path}`),
    json: () => ({ status: "HANDOFF_QUEUED", queued: result.files }),
    notices: [...notices, ...(await daemonNotice(context.project.root))],
  };
  const rest = result.completion ? await afterCompletion(context, result.completion) : [];
  return tellAgent(tell, [queued, ...rest.map((section) => ({ ...section, json: () => asNext(section.json()) }))]);
}

/** The document's `status` is the send's; what follows it goes under `next`. */
function asNext({ status, ...rest }: { status?: string }): object {
  return { ...rest, ...(status ? { next: status } : {}) };
}
