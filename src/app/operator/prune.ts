import { relative } from "@std/path";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { planPruning, prune } from "../../queue/tasks/prune.ts";
import { lockPath } from "../../store/locks.ts";
import { withLock } from "../../system/fs/lock.ts";
import { duration } from "../../text/duration.ts";
import { firstFew, plural } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";

/** Moves what was finished more than `olderThanMs` ago into the archive. */
export function pruneHistory(context: Context, olderThanMs: number, dryRun: boolean): Promise<Answer> {
  const { root } = context.project;
  const pruning = async (): Promise<Answer> => {
    const plan = await planPruning(context, Date.now() - olderThanMs);
    if (!dryRun) await prune(context, plan);
    const tasks = plan.tasks.map(({ name }) => name);
    const files = plan.families.reduce((sum, family) => sum + family.files.length, 0);
    const archive = statePath(root, "archive");
    const what = `${plural(tasks.length, "task")} and ${plural(files, "handoff file")}`;
    const lines = [
      `${dryRun ? "Would move" : "Moved"} ${what} to ${relative(root, archive)}.`,
      ...(tasks.length > 0 ? [`Tasks: ${firstFew(tasks, 20)}`] : []),
    ];
    return {
      text: () => (tasks.length + files > 0 ? lines : [`Nothing was finished more than ${duration(olderThanMs)} ago.`]),
      json: () => ({ dry_run: dryRun, tasks, files, archive }),
    };
  };
  return dryRun ? pruning() : withLock(lockPath(root, "prune"), "exclusive", pruning, context);
}
