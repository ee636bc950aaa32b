// Which commits a worker has made for its current work. Where it began is noted by the first command that runs git for
// the work anyway: `merge`, or a `claim` that merges or has no commit to merge.

import type { Worker } from "../../project/roles.ts";
import { commitOf, shortHash } from "../../protocol/fields.ts";
import type { Duty } from "../../protocol/tasks/duties.ts";
import type { Stretch } from "../../protocol/tasks/task.ts";
import { flag } from "../../protocol/tasks/task.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { lastEndOf, markStart, startOf } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork } from "../../store/mail/work.ts";
import { statOf } from "../../system/fs/read.ts";
import { resolveCommit } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit } from "../../system/git/run.ts";

/** Git keeps no finer time of a commit than the second, but the file of its message has one. */
export function mayHaveCommittedSince(worktree: string, at: number): boolean {
  return (statOf(`${gitFolderOf(worktree)}/COMMIT_EDITMSG`)?.mtimeMs ?? 0) >= at;
}

/** A claim writes each item anew, so this is on the file system's own clock. */
export const claimedAt = (items: Mail[]): number => Math.min(...items.map(({ stats }) => stats.mtimeMs));

/** Before a merge for the worker's current work, with the HEAD that it has then. */
export function noteStart(worker: Worker, head: string): void {
  const [work] = currentWork(worker);
  if (!work || startOf(work)) return;
  const since = statOf(work.files[0]?.path ?? "")?.mtimeMs ?? 0;
  if (!mayHaveCommittedSince(worker.worktree, since)) markStart(work, shortHash(head));
}

/** For an agent that merged by its own means, or not at all. */
function startByTime(checkout: Checkout, items: Mail[], head: string): string | undefined {
  const since = claimedAt(items);
  if (!mayHaveCommittedSince(checkout.folder, since)) return head;
  const older = [
    "rev-list",
    "-1",
    "--first-parent",
    `--min-age=${Math.floor(since / 1000) - 1}`,
    `${head}^{commit}`,
    "--",
  ];
  return shortHash(askGit(checkout, older).trim()) || undefined;
}

/** What the worker had before its own part of this work. */
export function builtOnFor(checkout: Checkout, work: Work, items: Mail[], head: string): string[] | undefined {
  // A commit's time cannot tell it from the last work's within one second.
  const starts =
    startOf(work) ?? [startByTime(checkout, items, head), lastEndOf(work.mailbox)].flatMap((hash) => hash ?? []);
  const had = [...new Set([starts, items.flatMap(({ handoff }) => commitOf(handoff) ?? [])].flat())];
  return had.length > 0 ? had : undefined;
}

/** Undefined if it has made none. */
export function stintOf(checkout: Checkout, work: Work, items: Mail[], duties: Duty[]): Stretch | undefined {
  const head = gitFolderOf(checkout.folder) && resolveCommit(checkout, "HEAD");
  const commit = head && shortHash(head);
  const builtOn = commit && builtOnFor(checkout, work, items, commit);
  if (!commit || !builtOn || builtOn.includes(commit)) return undefined;
  return { commit, builtOn, isShared: flag(new Set(duties.map(({ task }) => task.id)).size > 1) };
}
