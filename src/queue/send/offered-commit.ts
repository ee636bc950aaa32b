import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { isCommitHash, shortHash } from "../../protocol/fields.ts";
import type { Request } from "../../protocol/request.ts";
import { Failure } from "../../system/failure.ts";
import { changedFiles, locateCommit } from "../../system/git/commits.ts";
import type { Checkout } from "../../system/git/run.ts";
import type { TreeStatus } from "../../system/git/working-tree.ts";
import { quoted } from "../../text/wording.ts";

/** The commit that a git handoff offers, as stored; undefined if the draft names none that exists. */
export function offeredCommit(context: WorkerContext, request: Request, { head }: TreeStatus): string | undefined {
  const { project, worker } = context;
  const typed = request.commit;
  const short = shortHash(head);
  if (!typed || (isCommitHash(typed.hash) && head.startsWith(typed.hash))) return short;
  if (project.profile.draft.alwaysHead) {
    request.notices.push(`The commit sent is HEAD (${short}), not ${quoted(typed.hash)}.`);
    return short;
  }
  const found = locateCommit(ownCheckout(context), typed.hash);
  if (!found) {
    const message = `Header 'commit' must name exactly one commit; '${typed.hash}' does not in ${worker.worktree}. Write HEAD, or a hash from git log.`;
    request.problems.push({ line: typed.line, message });
  } else if (!found.reachable) {
    request.notices.push(
      `Commit ${typed.hash} is not reachable from ${worker.name}'s HEAD. Check that it is the one you mean.`,
    );
  }
  return found && shortHash(found.hash);
}

/** The files that the commit adds or changes. A comma or control character in a path is percent-encoded. */
export function artifactsOf(
  checkout: Checkout,
  commit: string,
  base: string | undefined,
  mayBeNone: boolean,
): string[] {
  const changes = changedFiles(checkout, commit, base);
  if (changes.length === 0 && !mayBeNone) {
    const message = `Result commit ${commit} has no changed files${base ? ` since task base ${base}` : ""}. Commit your work, then submit again.`;
    throw new Failure("environment", "no-changes", message);
  }
  const kept = changes.filter(({ change }) => change !== "D");
  return kept.map(({ path }) => path.replace(/[,\p{Cc}\u2028\u2029]/gu, (character) => encodeURIComponent(character)));
}
