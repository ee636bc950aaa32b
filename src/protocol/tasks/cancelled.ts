// What the holder of a cancelled task is told.

import { quoted } from "../../text/wording.ts";
import { commentLines } from "../tokens.ts";

export interface Cancellation {
  task: string;
  message?: string;
  /** Newest first, as `git revert` takes them. */
  revert: string[];
  /** The worker's own commits are for a batch, so only it can tell which of them are this task's. */
  isInBatch: boolean;
  isMidMerge: boolean;
}

export function cancellationLines({ task, message, revert, isInBatch, isMidMerge }: Cancellation): string[] {
  const discarding = isMidMerge
    ? "Give up the unfinished merge, with git merge --abort"
    : "Discard your uncommitted edits for it";
  const own = isInBatch ? "Undo what you have done for it, and keep the rest" : discarding;
  const undoing =
    revert.length > 0
      ? `${own}. Then, ${isInBatch ? "once the rest is merged, " : ""}revert its commits: git revert --no-edit ${revert.join(" ")}`
      : `${own}. There is no ${isInBatch ? "other " : ""}commit to revert.`;
  return [
    `CANCELLED: The operator has cancelled task ${quoted(task)}. Do no more of it, and hand none of it on. ${undoing}`,
    ...commentLines(message),
  ];
}
