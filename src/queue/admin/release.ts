import type { Project, Role } from "../../project/project.ts";
import { type OwnedBy, rewindTo } from "../../protocol/headers.ts";
import { instant } from "../../protocol/time.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { currentWork, type Work } from "../../store/mail/inbox.ts";
import { freeInboxPath, nameOf } from "../../store/mail/mail.ts";
import { markPath } from "../../store/mail/marks.ts";
import { Failure } from "../../system/failure.ts";

/** Puts work back in `new/` as if it had never been claimed, but for `released_at`. Gives the new paths. */
export function returnToNew(project: Project, role: Role, all: Work[]): string[] {
  const stamps: OwnedBy<"release"> = { released_at: instant(Date.now()) };
  const set = { ...rewindTo("new"), ...stamps };
  // One at a time, so that each finds the names that the one before it took.
  return all.flatMap((work) => {
    const moves = work.files.map((path) => ({
      do: "move" as const,
      path,
      to: freeInboxPath(role.mailbox.folder("inbox/new"), nameOf(path)),
      set,
    }));
    const leftovers = [markPath(role, work.path, "onward"), ...(work.isBatch ? [work.path] : [])];
    takeAllOrNone(project.root, [...moves, ...leftovers.map((path): Step => ({ do: "remove", path }))]);
    return moves.map(({ to }) => to);
  });
}

export function release(project: Project, role: Role): string[] {
  return withQueue(project.root, () => {
    const inProcess = currentWork(role);
    if (inProcess.length === 0)
      throw new Failure(
        "refused",
        "NO_CURRENT_TASK",
        `NO_CURRENT_TASK\n${role.name} holds no work, so nothing was released.`,
      );
    return returnToNew(project, role, inProcess);
  });
}
