import type { Context } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { TaskState } from "../../protocol/tasks/state.ts";
import type { Retried } from "../../queue/admin/retry.ts";
import { retryFailed } from "../../queue/admin/retry.ts";
import { mergedAmong } from "../../queue/tasks/merged.ts";
import { retryTask } from "../../queue/tasks/retry-task.ts";
import { finishingCommits, standingsOf } from "../../queue/tasks/standings.ts";
import { withQueue } from "../../store/locks.ts";
import { readTasks } from "../../store/tasks.ts";
import { Failure } from "../../system/failure.ts";
import { folderOf } from "../../system/fs/paths.ts";
import { quoted, shellWord } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";
import { optionalLine } from "../answer.ts";
import { daemonNotice } from "../daemon-notice.ts";

const NOT_DROPPED: Partial<Record<TaskState, string>> = {
  cancelled: "is cancelled for good. To have it done after all, make a new task",
  done: "is done",
  held: "is held. To see why, run: swarmforge status",
};

/** Call with the queue locked. */
function retryNamed(project: Project, name: string, merged: Set<string>): Retried {
  const tasks = readTasks(project.root);
  // Only the home gives a task to a worker.
  const task = project.placement.joined ? undefined : tasks.find(name);
  const [standing] = task ? standingsOf(project, tasks, [task], merged) : [];
  if (!task || !standing) {
    const message = `No failed handoff or dropped task matches ${quoted(name)}. To list them, run: swarmforge status`;
    throw new Failure("refused", "unknown-handoff", message);
  }
  const { state } = standing;
  const role = findNamed(project.roles, standing.role);
  if (role && (state === "dropped" || state === "waiting"))
    return { retried: [retryTask(project, tasks, task, role)], hopeless: [], task: task.name };
  const cause =
    NOT_DROPPED[state] ??
    (role
      ? `is not dropped: ${role.name} has it`
      : `is in a lane that is no role. First run: swarmforge board move ${shellWord(task.name)} ROLE`);
  throw new Failure("refused", "not-dropped", `Nothing was retried. Task ${quoted(task.name)} ${cause}.`);
}

/** Offers failed mail again: all of it, without an `id`. An `id` may also name a task that is dropped, or waits. */
export async function retry(context: Context, id: string | undefined): Promise<Answer> {
  const { project } = context;
  const merged = await mergedAmong(context, id === undefined ? [] : finishingCommits(readTasks(project.root).records));
  const retrying = (): Retried => {
    const failed = retryFailed(project, id);
    const isFound = id === undefined || failed.retried.length + failed.hopeless.length > 0;
    return isFound ? failed : retryNamed(project, id.trim(), merged);
  };
  const { retried, hopeless, task } = await withQueue(project.root, retrying, context);
  const refusals = hopeless.map(
    ({ path, reason }) =>
      `${path} would fail again: ${reason}\nCorrect the file or roles.tsv, or run: swarmforge withdraw ID`,
  );
  if (retried.length === 0 && refusals.length > 0)
    throw new Failure("refused", "would-fail-again", refusals.join("\n"), { hopeless });
  return {
    text: () => [...retried.map((path) => `RETRIED: ${path}`), ...optionalLine("TASK_NAME", task)],
    json: () => ({ retried, hopeless, task }),
    notices:
      retried.length === 0
        ? ["No mail has failed. To give a dropped task back to its role, name it."]
        : [
            ...refusals,
            ...(retried.some((path) => folderOf(path).endsWith("/outbox")) ? await daemonNotice(project.root) : []),
          ],
  };
}
