import type { Project } from "../../project/project.ts";
import { commitOf, taskKeyOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { OwnedBy } from "../../protocol/headers.ts";
import { nameSlug, REASON_EXTENSION } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { instant } from "../../protocol/time.ts";
import { allRecords, removalOf } from "../../store/audit-records.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { freeArchivePath, type Mail } from "../../store/mail/mail.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { readText } from "../../system/fs/read.ts";
import { changeWithGit, queryGit, resolveCommit } from "../../system/git/git.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { oneLine } from "../../text/wording.ts";
import { auditCountStep } from "../send/audit-gate.ts";
import { findHeld, rejectedFolder, reviewsPath } from "./holds.ts";
import { planRestore } from "./restore-work.ts";

export interface Rejection {
  archived: string;
  /** The sender, and the work that it has back. */
  role?: string;
  restored: string[];
  branch?: string;
}

const COMMENT_LIMIT = 16_000;

/** Sends held work back to its sender with a comment. The commit is kept on a branch; no worktree is touched. */
export async function reject(project: Project, query: string, typedComment: string): Promise<Rejection> {
  const { root } = project;
  if (typedComment.length > COMMENT_LIMIT) {
    throw new Failure(
      "usage",
      "comment-too-long",
      `A comment may have ${COMMENT_LIMIT} characters. Put the rest in a file, and name it.`,
    );
  }
  const chosen = withQueue(root, () => findHeld(project, query));
  const branch = await keepCommit(project, chosen);
  return withQueue(root, () => {
    // An approval may have won while git ran.
    const held = findHeld(project, chosen.name);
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
    const restore = sender && planRestore(sender, held.handoff, stamps);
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
    return { archived, role: sender?.name, restored: restore?.paths ?? [], branch };
  });
}

function readJsonObject<T>(path: string): Record<string, T> {
  return { ...bestEffort(() => JSON.parse(readText(path) ?? "{}")) };
}

/** Adds the comment to the history that the dashboard shows beside each file. */
function historyStep(path: string, files: string[], at: string, text: string): Step[] {
  if (text === "" || files.length === 0) return [];
  const history = new Map(Object.entries(readJsonObject<unknown>(path)));
  for (const file of new Set(files)) history.set(file, [...[history.get(file) ?? []].flat(), { at, text }]);
  return [{ do: "write", path, text: `${JSON.stringify(Object.fromEntries(history))}\n` }];
}

/** Points `rejected/<key>/<n>` and `rejected/<key>/latest` at the commit, so that it outlives any later reset. */
async function keepCommit({ root }: Project, { handoff }: Mail): Promise<string | undefined> {
  const offered = commitOf(handoff);
  const hash = offered && gitFolderOf(root) && resolveCommit(root, offered);
  if (!hash) return undefined;
  const key = taskKeyOf(handoff) ?? "task";
  const isRefName =
    !key.includes("/") && key.length <= 200 && queryGit(root, ["check-ref-format", `refs/heads/${key}/1`]).ok;
  const prefix = `rejected/${isRefName ? key : nameSlug(key).slice(0, 200)}`;
  const refs = queryGit(root, [
    "for-each-ref",
    "--format=%(refname:lstrip=-1) %(objectname)",
    `refs/heads/${prefix}/`,
  ]).stdout.split("\n");
  let number = 1;
  // A number that already names this commit is reused, so a reject that is run again adds no branch.
  while (refs.some((ref) => ref.startsWith(`${number} `) && ref !== `${number} ${hash}`)) number++;
  for (const name of [number, "latest"]) {
    const { ok, stderr } = await changeWithGit(root, ["branch", "--force", `${prefix}/${name}`, hash]);
    if (!ok)
      throw new Failure(
        "environment",
        "git-failed",
        `Nothing was rejected, as git cannot keep the commit: ${stderr.trim()}`,
      );
  }
  return `${prefix}/${number}`;
}
