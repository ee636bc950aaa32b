import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { type OwnedBy, rewindTo } from "../../protocol/headers.ts";
import { isOnlyToMerge } from "../../protocol/tasks/course.ts";
import { instant } from "../../protocol/time.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { queuePath } from "../../store/mail/inbox.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { markPath } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork } from "../../store/mail/work.ts";
import { Failure } from "../../system/failure.ts";

/** Puts work back in `new/` as if it had never been claimed, but for `released_at`. Gives the new paths. */
export function requeue(project: Project, worker: Worker, all: Work[]): string[] {
  // Any worker of a pool may go on with it, unless it is this one's to merge.
  const keeperFor = (file: MailFile): string | undefined =>
    readSoundMail([file]).some(({ handoff }) => isOnlyToMerge(handoff, project.pipeline)) ? worker.name : undefined;
  const stamps: OwnedBy<"release"> = { released_at: instant(Date.now()) };
  const set = { ...rewindTo("new"), ...stamps };
  // One at a time, so that each finds the names that the one before it took.
  return all.flatMap((work) => {
    const moves = work.files.map((file) => ({
      do: "move" as const,
      path: file.path,
      to: queuePath(worker.role, file.name, keeperFor(file)),
      set,
    }));
    const leftovers = [markPath(work, "onward"), ...(work.isBatch ? [work.path] : [])];
    takeAllOrNone(project.root, [...moves, ...leftovers.map((path): Step => ({ do: "remove", path }))]);
    return moves.map(({ to }) => to);
  });
}

export function releaseWork(project: Project, worker: Worker): string[] {
  const inProcess = currentWork(worker);
  if (inProcess.length > 0) return requeue(project, worker, inProcess);
  const message = `NO_CURRENT_TASK\n${worker.name} holds no work, so nothing was released.`;
  throw new Failure("refused", "NO_CURRENT_TASK", message);
}
