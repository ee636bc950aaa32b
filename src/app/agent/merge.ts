import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import type { Caller } from "../../project/discovery.ts";
import { findRoot, startFolder } from "../../project/discovery.ts";
import { isCommitHash } from "../../protocol/fields.ts";
import type { Inbound } from "../../queue/work/merge-commits.ts";
import { goneMessage, mergeAll, mergeLoose } from "../../queue/work/merge-commits.ts";
import { submoduleNotices } from "../../queue/work/submodules.ts";
import { errorCode, Failure, usageError } from "../../system/failure.ts";
import { hasControlCharacter, quoted } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";
import { openAsWorker } from "../open.ts";

/** Like upstream's script, `merge` also serves a working tree that belongs to no worker. */
function workerIfAny(caller: Caller): WorkerContext | undefined {
  if (!findRoot(startFolder(caller), caller.root !== undefined)) return undefined;
  try {
    return openAsWorker(caller);
  } catch (error) {
    if (errorCode(error) === "no-role") return undefined;
    throw error;
  }
}

/** Merges exactly one commit into the caller's worktree. */
export async function merge(caller: Caller, inbound: Inbound): Promise<Answer> {
  const { sender, commit } = inbound;
  if (!isCommitHash(commit))
    throw usageError(`COMMIT must be 7 to 64 hex digits; got ${quoted(commit)}. Copy it from the payload.`);
  if (hasControlCharacter(sender)) throw usageError(`SENDER must be a role's name; got ${quoted(sender)}.`);
  const context = workerIfAny(caller);
  const checkout = context ? ownCheckout(context) : { folder: startFolder(caller), env: caller.env };
  const merged = context ? (await mergeAll(context, [inbound])).length === 0 : await mergeLoose(checkout, inbound);
  if (!merged) throw new Failure("environment", "commit-gone", goneMessage(inbound));
  return {
    notices: submoduleNotices(checkout),
    text: () => [`MERGED: ${sender} ${commit}`],
    json: () => ({ status: "MERGED", sender, commit }),
  };
}
