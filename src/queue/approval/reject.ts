import type { Project } from "../../project/project.ts";
import { taskKeyOf } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { REASON_EXTENSION } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import { stretchOf, withUnsent } from "../../protocol/tasks/task.ts";
import { instant } from "../../protocol/time.ts";
import { allAuditRecords, removalOf, withAuditLock } from "../../store/audit-records.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { freeOriginalPath } from "../../store/mail/free-paths.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { readText } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import { auditCountStep } from "../board/audit-count.ts";
import { putting } from "../tasks/steps.ts";
import { companionsOf, rejectedFolder, reviewsPath } from "./holds.ts";
import { planRestore } from "./restore-work.ts";

export interface Rejection {
  archived: string;
  /** The sender, and the work that it has back. */
  role?: string;
  restored: string[];
}

const COMMENT_LIMIT = 16_000;

export function refuseLongComment(comment: string): void {
  if (comment.length <= COMMENT_LIMIT) return;
  const message = `A comment may have ${COMMENT_LIMIT} characters. Put the rest in a file, and name it.`;
  throw new Failure("usage", "comment-too-long", message);
}

/** Remembers the commits, so that they do not pass the gate inside another task's handoff. */
function recordRejection(project: Project, rejected: Handoff): Step[] {
  const stretch = stretchOf(rejected);
  const isWork = stretch && courseOf(rejected, project.pipeline) !== "return";
  const tasks = readTasks(project.root).of(rejected);
  // The sender has its work again, even if it had handed it on only after completing it.
  return putting(
    tasks.map((task) =>
      withUnsent({ ...task, dropped: undefined }, isWork ? { ...stretch, isRejected: true } : undefined),
    ),
  );
}

/** Archives a held handoff, and gives its work back to its sender with a comment. No worktree is touched. */
export function rejectHeld(project: Project, held: Mail, typedComment: string): Rejection {
  const { root } = project;
  const key = taskKeyOf(held.handoff) ?? "task";
  const folder = rejectedFolder(project, key);
  const archived = freeOriginalPath(folder, held.name, REASON_EXTENSION.length);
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
  const restore = sender && planRestore(sender, held.handoff, stamps);
  const paths = [...(header(held.handoff, "artifacts")?.split(",") ?? []), ...Object.keys(fileComments)];
  const audits = allAuditRecords(root).filter(({ candidate }) => candidate?.["task-id"] === key);
  const steps: Step[] = [
    { do: "write", path: archived + REASON_EXTENSION, text: `${comment || "rejected without a comment"}\n` },
    { do: "move", path: held.path, to: archived, set: { rejected_at: at } },
    ...companionsOf(project, held).map(
      ({ path, name }): Step => ({ do: "move", path, to: freeOriginalPath(folder, name), set: { rejected_at: at } }),
    ),
    ...recordRejection(project, held.handoff),
    ...historyStep(`${folder}/reviews.json`, paths, at, typedComment.trim()),
    { do: "remove", path: reviewsPath(held) },
    ...removalOf(audits),
    ...auditCountStep(root, key, header(held.handoff, "task")),
    ...(restore?.steps ?? []),
  ];
  if (audits.length > 0) withAuditLock(root, () => takeAllOrNone(root, steps));
  else takeAllOrNone(root, steps);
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
