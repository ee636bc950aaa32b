// Which commits a worker has made for its current work. Where it began is noted by the first command that runs git for
// the work anyway: `merge`, or a `claim` that merges or has no commit to merge.

import type { Context, WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import type { Worker } from "../../project/roles.ts";
import { commitOf, shortHash } from "../../protocol/fields.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import type { Duty } from "../../protocol/tasks/duties.ts";
import type { Stretch } from "../../protocol/tasks/task.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { lastEndOf, markStart, startOf } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { statOf } from "../../system/fs/read.ts";
import type { LocatedCommit } from "../../system/git/commits.ts";
import { resolveCommit } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit } from "../../system/git/run.ts";
import { assignmentOf } from "./assignment.ts";

/** Git keeps no finer time of a commit than the second, but the file of its message has one. */
export function mayHaveCommittedSince(worktree: string, at: number): boolean {
  return (statOf(`${gitFolderOf(worktree)}/COMMIT_EDITMSG`)?.mtimeMs ?? 0) >= at;
}

/** A claim writes each item anew, so this is on the file system's own clock. */
export const claimedAt = (items: Mail[]): number => Math.min(...items.map(({ stats }) => stats.mtimeMs));

/** Neither what a worker has before its first merge nor what it merges is its own work. */
export function noteMerge(worker: Worker, { head, hash }: LocatedCommit): void {
  const [work] = currentWork(worker);
  if (!work) return;
  const known = startOf(work);
  const isAtStart = (): boolean =>
    !mayHaveCommittedSince(worker.worktree, statOf(work.files[0]?.path ?? "")?.mtimeMs ?? 0);
  const had = known.length > 0 ? known : isAtStart() ? [shortHash(head)] : [];
  if (had.length > 0 && !known.includes(shortHash(hash))) markStart(work, [...had, shortHash(hash)]);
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
  const marked = startOf(work);
  const starts =
    marked.length > 0 ? marked : [startByTime(checkout, items, head) ?? [], lastEndOf(work.mailbox)].flat();
  const had = [...new Set([starts, items.flatMap(({ handoff }) => commitOf(handoff) ?? [])].flat())];
  return had.length > 0 ? had : undefined;
}

/** The tasks that a worker has yet to hand on, by id, each with the commits that it has made for them so far. */
export function openStintsOf({ project, env }: Context, worker: Worker): Map<string, Stretch> {
  const [work] = currentWork(worker);
  const items = itemsOf(work);
  const { duties } = assignmentOf(project, worker, work, items);
  const open = duties.filter(({ kind }) => kind === "open" || kind === "cancelled");
  const stint = work && open.length > 0 && stintOf({ project, env, worker }, work, items, duties);
  return new Map(stint ? open.map(({ task }) => [task.id, stint]) : []);
}

/** Undefined if it has made none. */
export function stintOf(context: WorkerContext, work: Work, items: Mail[], duties: Duty[]): Stretch | undefined {
  const checkout = ownCheckout(context);
  const head = gitFolderOf(checkout.folder) && resolveCommit(checkout, "HEAD");
  const commit = head && shortHash(head);
  const builtOn = commit && builtOnFor(checkout, work, items, commit);
  if (!commit || !builtOn || builtOn.includes(commit)) return undefined;
  return {
    commit,
    builtOn,
    by: context.worker.name,
    isShared: trueOrAbsent(new Set(duties.map(({ task }) => task.id)).size > 1),
  };
}
