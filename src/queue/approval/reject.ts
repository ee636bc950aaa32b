import type { Project } from "../../project/project.ts";
import { taskKeyOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { REASON_EXTENSION } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { instant } from "../../protocol/time.ts";
import { allRecords, removalOf } from "../../store/audit-records.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { freeArchivePath } from "../../store/mail/free-paths.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { bestEffort } from "../../system/failure.ts";
import { readText } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import { auditCountStep } from "../board/audit-count.ts";
import { rejectedFolder, reviewsPath } from "./holds.ts";
import { planRestore } from "./restore-work.ts";

export interface Rejection {
  archived: string;
  /** The sender, and the work that it has back. */
  role?: string;
  restored: string[];
}

export const COMMENT_LIMIT = 16_000;

/** Archives a held handoff, and gives its work back to its sender with a comment. No worktree is touched. */
export function rejectHeld(project: Project, held: Mail, typedComment: string): Rejection {
  const { root } = project;
  const key = taskKeyOf(held.handoff) ?? "task";
  const folder = rejectedFolder(project, key);
  const archived = freeArchivePath(folder, held.name, REASON_EXTENSION.length);
  const at = instant(Date.now());
  const fileComments = readJsonObject<string>(reviewsPath(held));
  const perFile = Object.entries(fileComments).filter(([, text]) => typeof text === "string" && text.trim() !== "");
  const comment = [typedComment.trim(), ...perFile.map(([path, text]) => `${path}:\n${text}`)]
    .filter(Boolean)
    .join("\n\n");
  const sender = senderOf(held.handoff, project.roles);
  const stamps: OwnedBy<"reject"> = {
    rejected_at: at,
    reject_comment: comment ? oneLine(JSON.stringify(comment.slice(0, 2 * COMMENT_LIMIT))) : undefined,
  };
  const restore = sender && planRestore(sender.workers[0], held.handoff, stamps);
  const paths = [...(header(held.handoff, "artifacts")?.split(",") ?? []), ...Object.keys(fileComments)];
  takeAllOrNone(root, [
    { do: "write", path: archived + REASON_EXTENSION, text: `${comment || "rejected without a comment"}\n` },
    { do: "move", path: held.path, to: archived, set: { rejected_at: at } },
    ...historyStep(`${folder}/reviews.json`, paths, at, typedComment.trim()),
    { do: "remove", path: reviewsPath(held) },
    ...removalOf(allRecords(root).filter(({ candidate }) => candidate?.["task-id"] === key)),
    ...auditCountStep(root, key, header(held.handoff, "task")),
    ...(restore?.steps ?? []),
  ]);
  return { archived, role: sender?.name, restored: restore?.paths ?? [] };
}

/** What is not JSON, the dashboard does not show either. */
function readJsonObject<T>(path: string): Record<string, T> {
  const text = readText(path) ?? "{}";
  return { ...bestEffort(() => JSON.parse(text)) };
}

/** Adds the comment to the history that the dashboard shows beside each file. */
function historyStep(path: string, files: string[], at: string, text: string): Step[] {
  if (text === "" || files.length === 0) return [];
  const history = new Map(Object.entries(readJsonObject<unknown>(path)));
  for (const file of new Set(files)) history.set(file, [...[history.get(file) ?? []].flat(), { at, text }]);
  return [{ do: "write", path, text: `${JSON.stringify(Object.fromEntries(history))}\n` }];
}
