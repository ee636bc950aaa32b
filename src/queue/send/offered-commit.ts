import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { refuseLostWorktree } from "../../project/lost-worktree.ts";
import type { Worker } from "../../project/roles.ts";
import { COMMIT_DIGITS, isCommitHash } from "../../protocol/fields.ts";
import type { Request } from "../../protocol/request.ts";
import { Failure } from "../../system/failure.ts";
import type { Checkout } from "../../system/git/git.ts";
import { changedFiles, isAncestor, locateCommit, type TreeStatus, treeStatus } from "../../system/git/git.ts";
import { isMidMerge } from "../../system/git/layout.ts";
import { firstFew, oneLine, quoted } from "../../text/wording.ts";

/** Untracked folders that the swarm itself fills, which an agent must not be told to commit. */
const SWARM_FILES = /^(\.swarmforge|\.worktrees|swarmforge|tasks|tmp)\//;

/** The commit that a git handoff offers, as stored; undefined if the draft names none that exists. */
export function offeredCommit(
  context: WorkerContext,
  request: Request,
  draftPath: string | undefined,
): string | undefined {
  const { project, worker: sender } = context;
  refuseLostWorktree(project, sender);
  const status = treeStatus(ownCheckout(context));
  const head = status.head.slice(0, COMMIT_DIGITS);
  request.notices.push(...uncommittedNotice(sender, status, draftPath));
  const typed = request.commit;
  const namesHead = !typed || (isCommitHash(typed.hash) && status.head.startsWith(typed.hash));
  if (namesHead || project.profile.draft.alwaysHead) {
    if (!namesHead) request.notices.push(`The commit sent is HEAD (${head}), not ${quoted(typed.hash)}.`);
    if (isMidMerge(sender.worktree)) {
      request.problems.push({
        message: "A merge is unfinished, so HEAD lacks the inbound work. Resolve it, commit, then submit again.",
      });
    }
    return head;
  }
  const found = locateCommit(ownCheckout(context), typed.hash);
  if (!found) {
    const message = `Header 'commit' must name exactly one commit; '${typed.hash}' does not in ${sender.worktree}. Write HEAD, or a hash from git log.`;
    request.problems.push({ line: typed.line, message });
  } else if (!found.reachable) {
    request.notices.push(
      `Commit ${typed.hash} is not reachable from ${sender.name}'s HEAD. Check that it is the one you mean.`,
    );
  }
  return found?.hash.slice(0, COMMIT_DIGITS);
}

function uncommittedNotice(
  sender: Worker,
  { changed, untracked }: TreeStatus,
  draftPath: string | undefined,
): string[] {
  const isDraft = (path: string): boolean => draftPath?.startsWith(`${sender.worktree}/${path}`) ?? false;
  const edited = changed.filter((path) => !path.startsWith("swarmforge/scripts/"));
  const paths = [...edited, ...untracked.filter((path) => !SWARM_FILES.test(path) && !isDraft(path))];
  if (paths.length === 0) return [];
  return [`Your uncommitted changes are not included: ${oneLine(firstFew(paths, 3))}.`];
}

export function checkDescent(checkout: Checkout, commit: string, base: string, request: Request): void {
  if (isCommitHash(base) && isAncestor(checkout, base, commit)) return;
  const message = `Result commit ${commit} is not a descendant of task base ${oneLine(base)}. Merge that base, then submit again.`;
  request.problems.push({ message });
}

/** The files that the commit adds or changes. A comma or control character in a path is percent-encoded. */
export function artifactsOf(checkout: Checkout, commit: string, base: string | undefined): string[] {
  const changes = changedFiles(checkout, commit, base);
  if (changes.length === 0) {
    const message = `Result commit ${commit} has no changed files${base ? ` since task base ${base}` : ""}. Commit your work, then submit again.`;
    throw new Failure("environment", "no-changes", message);
  }
  const kept = changes.filter(({ deleted }) => !deleted);
  return kept.map(({ path }) => path.replace(/[,\p{Cc}\u2028\u2029]/gu, (character) => encodeURIComponent(character)));
}
