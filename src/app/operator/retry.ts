import type { Context } from "../../project/context.ts";
import { retryFailed } from "../../queue/admin/retry.ts";
import { withQueue } from "../../store/locks.ts";
import { Failure } from "../../system/failure.ts";
import type { Answer } from "../answer.ts";
import { optionalLine } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";

/** Offers failed mail again: all of it, without an `id`. */
export async function retry(context: Context, id: string | undefined): Promise<Answer> {
  const { project } = context;
  const { retried, hopeless, task } = await withQueue(project.root, () => retryFailed(project, id), context);
  const refusals = hopeless.map(
    ({ path, reason }) =>
      `${path} would fail again: ${reason}\nCorrect the file or roles.tsv, or run: swarmforge withdraw ID`,
  );
  if (retried.length === 0 && refusals.length > 0)
    throw new Failure("refused", "would-fail-again", refusals.join("\n"), { hopeless });
  return {
    text: () => [...retried.map((path) => `RETRIED: ${path}`), ...optionalLine("TASK_NAME", task)],
    json: () => ({ retried, hopeless, task }),
    notices: retried.length > 0 ? [...refusals, ...(await daemonNotice(project.root))] : ["No mail has failed."],
  };
}
