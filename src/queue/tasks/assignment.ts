import type { Context } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { allTaskKeysOf, shortHash } from "../../protocol/fields.ts";
import type { Duty } from "../../protocol/tasks/duties.ts";
import { dutiesOf } from "../../protocol/tasks/duties.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import type { Mail } from "../../store/mail/mail.ts";
import type { Work } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { onwardMail } from "../work/progress.ts";

/** A worker's current work, by task. */
export interface Assignment {
  tasks: Tasks;
  duties: Duty<Mail>[];
}

export const hasTask = ({ handoff }: Mail): boolean => allTaskKeysOf(handoff).length > 0;

/** `isFresh` work has only just been claimed, so nothing can have come of it. */
export function assignmentOf(
  project: Project,
  worker: Worker,
  work: Work | undefined,
  items: Mail[],
  isFresh: boolean = false,
): Assignment {
  const tasks = readTasks(project.root);
  if (!work || !items.some(hasTask)) return { tasks, duties: [] };
  const onward = isFresh ? [] : onwardMail(project, worker, work, items).map(({ handoff }) => handoff);
  const holder = { tasks, order: project.pipeline, role: worker.role.name, onward };
  return { tasks, duties: dutiesOf(items, holder) };
}

/** As a handoff would name it. Undefined outside git. */
export async function headOf({ env }: Context, { worktree }: Worker): Promise<string | undefined> {
  if (!gitFolderOf(worktree)) return undefined;
  const { resolveCommit } = await import("../../system/git/commits.ts");
  const head = resolveCommit({ folder: worktree, env }, "HEAD");
  return head && shortHash(head);
}
