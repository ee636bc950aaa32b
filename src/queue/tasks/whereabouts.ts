// Finds tasks' unfinished mail. A task's last leg names its file, so a long queue is listed but not read.

import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { sharingName } from "../../project/roles.ts";
import { recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { copyName } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import { hasLeft } from "../../protocol/tasks/duties.ts";
import type { Whereabouts } from "../../protocol/tasks/state.ts";
import type { Leg, Task } from "../../protocol/tasks/task.ts";
import { finishOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { waitingNames } from "../../store/mail/inbox.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { fileIn, readSoundMail } from "../../store/mail/mail.ts";
import { heldFiles, scanOutboxes } from "../../store/mail/outboxes.ts";
import { failedFiles } from "../../store/mail/set-aside.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork } from "../../store/mail/work.ts";

export interface Search {
  /** Work that is about to be completed. */
  except?: Work;
  /** For a caller that has listed them already. */
  waiting?: (role: Role) => string[];
  offers?: MailFile[];
}

/** By task id. A task that has no unfinished mail is left out. */
export function locate(
  project: Project,
  tasks: Tasks,
  wanted: Task[],
  { except, waiting = waitingNames, offers: listed }: Search = {},
): Map<string, Whereabouts> {
  const { roles, pipeline } = project;
  const found = new Map<string, Whereabouts>();
  const missing = new Map(wanted.map((task) => [task.id, task]));
  const named = new Set<string>();
  const settle = ({ id }: Task, where: Whereabouts): void => {
    if (missing.delete(id)) found.set(id, where);
  };
  /** Finished work counts only on its way to the root's branch. */
  const holderOf = (leg: Leg): string => (leg.isForMaster && pipeline.master?.name) || leg.to;

  const byName = (state: Whereabouts["state"], namesOf: (role: Role) => string[], areCopies: boolean): void => {
    const listings = new Map<string, { names: Set<string>; sharingRole?: string }>();
    for (const task of missing.values()) {
      const leg = task.legs.at(-1);
      if (!leg) continue;
      const holder = holderOf(leg);
      let listing = listings.get(holder);
      if (!listing) {
        const role = findNamed(roles, holder);
        listing = {
          names: new Set(role && namesOf(role)),
          sharingRole: role && areCopies ? sharingName(role) : undefined,
        };
        listings.set(holder, listing);
      }
      const name = copyName(leg.mail, listing.sharingRole);
      if (!listing.names.has(name)) continue;
      named.add(name);
      settle(task, { state, role: holder });
    }
  };

  const byContent = (
    state: Whereabouts["state"],
    files: MailFile[],
    roleOf: (handoff: Handoff) => Role | undefined,
  ): void => {
    for (const file of files) {
      if (missing.size === 0) return;
      for (const { handoff } of readSoundMail([file])) {
        const [course, role] = [courseOf(handoff, pipeline), roleOf(handoff)];
        if (course === "reverse" || !role) continue;
        for (const task of tasks.of(handoff)) {
          const finish = finishOf(task);
          const isForTheRoot =
            course === "finished" && (!file.place.isInbox || role.name === (finish && holderOf(finish)));
          if (finish ? isForTheRoot : !hasLeft(task, handoff)) settle(task, { state, role: role.name });
        }
      }
    }
  };

  const sender = (handoff: Handoff): Role | undefined => senderOf(handoff, roles) ?? recipient(handoff);
  const recipient = (handoff: Handoff): Role | undefined => findNamed(roles, recipientsOf(handoff)[0]);
  const unnamed = (files: MailFile[]): MailFile[] => files.filter(({ name }) => !named.has(name));
  const inProcess = (role: Role): MailFile[] =>
    role.workers.flatMap(currentWork).flatMap(({ path, files }) => (path === except?.path ? [] : files));

  // A sender may still hold work that it has handed on, so the later places come first.
  byName("queued", waiting, true);
  if (missing.size === 0) return found;
  const offers = listed ?? scanOutboxes(project.mailboxes).offers;
  byName("queued", () => offers.map(({ name }) => name), false);
  if (missing.size === 0) return found;
  byContent("held", heldFiles(project), sender);
  byContent("queued", unnamed(offers), recipient);
  byName("working", (role) => inProcess(role).map(({ name }) => name), true);
  for (const role of missing.size > 0 ? roles : []) byContent("working", unnamed(inProcess(role)), () => role);
  if (missing.size > 0) byContent("held", failedFiles(project), sender);
  // Mail that has been renamed, or that a daemon of another version delivered, can only be found by reading it.
  for (const task of missing.values())
    if (task.dropped || (task.legs.length === 0 && tasks.isRecorded(task))) missing.delete(task.id);
  for (const role of missing.size > 0 ? roles : []) {
    const place = role.mailbox.place("inbox/new");
    byContent("queued", unnamed(waiting(role).map((name) => fileIn(place, name))), () => role);
  }
  return found;
}
