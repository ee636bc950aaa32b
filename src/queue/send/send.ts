import type { CallerContext } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { parseHandoff } from "../../protocol/handoff.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { isUnseen, markEnd, markOnward } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork } from "../../store/mail/work.ts";
import { errorMessage, Failure } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { exists } from "../../system/fs/read.ts";
import { needsApproval } from "../approval/rule.ts";
import { type Completion, planCompletion, planPartialCompletion } from "../work/complete-work.ts";
import type { DraftSource } from "./draft-source.ts";
import { invalidDraft } from "./draft-source.ts";
import { liveDuplicates } from "./duplicates.ts";
import type { Outgoing } from "./outgoing.ts";
import { composeFile, numbered, partsOf, prepareOutgoing } from "./outgoing.ts";

export interface Queued {
  outcome: "queued";
  /** The forward file first. */
  files: { id: string; path: string }[];
  /** The current work, where sending finished it. */
  completion?: Completion;
  /** Where the draft is kept, if it had text that was not sent. */
  keptDraft?: string;
}

export type SendResult = { notices: string[] } & (
  | Queued
  | { outcome: "audit-required"; taskId: string; commit: string }
  | { outcome: "valid"; text: string }
);

/** Validates a draft and, unless `dryRun`, queues it and deletes its file. */
export async function sendDraft(context: CallerContext, source: DraftSource, dryRun: boolean): Promise<SendResult> {
  const { project, worker } = context;
  const { root, profile } = project;
  const sender = worker.role;
  const gate = profile.send.auditGate && !dryRun ? await import("./audit-gate.ts") : undefined;
  try {
    // Where sending completes work, a send that was killed must be finished before the work is looked at.
    const inProcess =
      (profile.send.completes || source.isReturn) && !dryRun
        ? await withQueue(root, () => currentWork(worker), context)
        : currentWork(worker);
    const wasUnseen = inProcess.some(isUnseen);
    const outgoing = await prepareOutgoing(context, source, inProcess, dryRun);
    const { notices, headers } = outgoing;
    const preview = composeFile(project, outgoing, { sequence: 0, at: Date.now() }).text;
    const holdNotice = needsApproval(parseHandoff(preview), project)
      ? ["This handoff will be held for the operator's approval."]
      : [];
    if (dryRun) {
      refuseDuplicate(project, sender, source, outgoing);
      return { outcome: "valid", text: preview, notices: [...notices, ...holdNotice] };
    }
    const isAudited = headers.commit !== undefined && !source.isReturn;
    if (!isAudited) await gate?.cancelChallenge(project, worker);
    const checkThenQueue = (): Queued | "challenged" => {
      refuseDuplicate(project, sender, source, outgoing);
      const send = (alongside: Step[]): Queued =>
        queue(context, source, outgoing, { work: inProcess[0], wasUnseen }, alongside);
      return gate && isAudited ? gate.throughAuditGate(project, worker, outgoing, source.text, send) : send([]);
    };
    const queued = await withQueue(root, checkThenQueue, context);
    if (queued === "challenged") {
      return { outcome: "audit-required", taskId: headers.task_id ?? "", commit: headers.commit ?? "", notices };
    }
    return { ...queued, notices: [...notices, ...keptNotice(queued), ...holdNotice, ...removeDraft(source)] };
  } catch (error) {
    if (error instanceof Failure) await gate?.cancelChallenge(project, worker).catch(() => {});
    throw error;
  }
}

function refuseDuplicate(project: Project, sender: Role, source: DraftSource, { recipients, headers }: Outgoing): void {
  const { commit, task_id, task } = headers;
  const paths = commit ? liveDuplicates(project, sender, { recipients, taskKey: task_id ?? task, commit }) : [];
  if (paths.length === 0) return;
  const message = `Duplicate active handoff for same from/to/task_id/commit exists: ${paths.join(", ")}. It is on its way; do not send it again.`;
  throw invalidDraft(source.label, [{ message }]);
}

/** The files, the steps `alongside` and any completion happen together or not at all. Call with the queue locked. */
function queue(
  { project, worker }: CallerContext,
  source: DraftSource,
  outgoing: Outgoing,
  { work, wasUnseen }: { work: Work | undefined; wasUnseen: boolean },
  alongside: Step[],
): Queued {
  const sender = worker.role;
  const isGit = outgoing.headers.commit !== undefined;
  const completes = work !== undefined && isGit && (project.profile.send.completes || source.isReturn === true);
  if (completes && (!exists(work.path) || (isUnseen(work) && !wasUnseen))) {
    throw new Failure(
      "refused",
      "work-changed",
      "Your current work changed while this was checked. Nothing was queued; submit again.",
    );
  }

  const parts = partsOf(project, sender, outgoing);
  const files = numbered(project, worker, parts, (part, numbering) => composeFile(project, part, numbering));

  const { finishes } = outgoing;
  const finishing = !completes ? undefined : finishes ? planPartialCompletion(finishes) : planCompletion(work);
  const offering = files.map(({ path, text }): Step => ({ do: "offer", path, text }));
  const keptDraft =
    source.draft.proseLine === undefined ? undefined : sender.mailbox.file("drafts", `${files[0]?.id}.txt`);
  const keeping: Step[] = keptDraft ? [{ do: "write", path: keptDraft, text: source.text }] : [];
  takeAllOrNone(project.root, [...keeping, ...offering, ...alongside, ...(finishing?.steps ?? [])]);
  if (outgoing.headers.commit) markEnd(worker.mailbox, outgoing.headers.commit);
  if (work && (!finishing || finishes)) markOnward(work, isGit ? files[0]?.name : undefined);
  return {
    outcome: "queued",
    files: files.map(({ id, path }) => ({ id, path })),
    completion: finishing?.completion,
    keptDraft,
  };
}

function keptNotice({ keptDraft }: Queued): string[] {
  return keptDraft ? [`The whole draft, with the text that was not sent, is kept in ${keptDraft}.`] : [];
}

function removeDraft({ path }: DraftSource): string[] {
  try {
    if (path) disk.unlink(path);
    return [];
  } catch (error) {
    return exists(path ?? "")
      ? [`The draft could not be deleted (${errorMessage(error)}). Do not submit it again.`]
      : [];
  }
}
