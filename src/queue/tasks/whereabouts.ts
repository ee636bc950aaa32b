// Finds tasks' unfinished mail. A task's last leg names its file, so a long queue is listed but not read.

import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { isPool, sharingName } from "../../project/roles.ts";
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
import { isForTheRoot, waitingNames } from "../../store/mail/inbox.ts";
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

class Locator {
  readonly found = new Map<string, Whereabouts>();
  readonly missing: Map<string, Task>;
  /** The files that a leg has named, which need not be read. */
  private readonly named = new Set<string>();

  constructor(
    private readonly project: Project,
    private readonly tasks: Tasks,
    wanted: Task[],
  ) {
    this.missing = new Map(wanted.map((task) => [task.id, task]));
  }

  /** `listFor` gives the names in which to look for a role's tasks, and with `areCopies` they have their suffixes. */
  byName(
    state: Whereabouts["state"],
    listFor: (role: Role) => string[],
    areCopies: boolean,
    workerWith?: Map<string, string>,
  ): void {
    const listings = new Map<string, { names: Set<string>; sharingRole?: string }>();
    for (const task of this.missing.values()) {
      const leg = task.legs.at(-1);
      if (!leg) continue;
      const holder = this.holderOf(leg);
      let listing = listings.get(holder);
      if (!listing) {
        const role = findNamed(this.project.roles, holder);
        listing = { names: new Set(role && listFor(role)), sharingRole: role && sharingName(role) };
        listings.set(holder, listing);
      }
      const name = areCopies ? copyName(leg.mail, leg.reservedFor ?? listing.sharingRole) : leg.mail;
      if (!listing.names.has(name)) continue;
      this.named.add(name);
      this.settle(task, { state, role: holder, worker: workerWith?.get(name) });
    }
  }

  byContent(
    state: Whereabouts["state"],
    files: MailFile[],
    roleOf: (handoff: Handoff) => Role | undefined,
    workerWith?: Map<string, string>,
  ): void {
    for (const file of files) {
      if (this.missing.size === 0) return;
      for (const { handoff, name, place } of state !== "held" && this.named.has(file.name)
        ? []
        : readSoundMail([file])) {
        const [course, role] = [courseOf(handoff, this.project.pipeline), roleOf(handoff)];
        if (course === "reverse" || !role) continue;
        for (const task of this.tasks.of(handoff)) {
          const finish = finishOf(task);
          const counts = finish
            ? course === "finished" &&
              (!place.isInbox || (role.name === this.holderOf(finish) && isForTheRoot(role, name)))
            : !hasLeft(task, handoff);
          if (counts) this.settle(task, { state, role: role.name, worker: workerWith?.get(name) });
        }
      }
    }
  }

  /** Finished work counts only on its way to the root's branch. */
  private holderOf(leg: Leg): string {
    return (leg.isForMaster && this.project.pipeline.master?.name) || leg.to;
  }

  private settle({ id }: Task, where: Whereabouts): void {
    if (this.missing.delete(id)) this.found.set(id, where);
  }
}

/** By task id. A task that has no unfinished mail is left out. */
export function locate(project: Project, tasks: Tasks, wanted: Task[], search: Search = {}): Map<string, Whereabouts> {
  const [{ roles }, { except, waiting = waitingNames }] = [project, search];
  const locator = new Locator(project, tasks, wanted);
  const { found, missing } = locator;
  const recipient = (handoff: Handoff): Role | undefined => findNamed(roles, recipientsOf(handoff)[0]);
  const sender = (handoff: Handoff): Role | undefined => senderOf(handoff, roles) ?? recipient(handoff);

  // A sender may still hold work that it has handed on, so the later places come first.
  locator.byName("queued", waiting, true);
  if (missing.size === 0) return found;
  const offers = search.offers ?? scanOutboxes(project.mailboxes).offers;
  locator.byName("queued", () => offers.map(({ name }) => name), false);
  if (missing.size === 0) return found;
  locator.byContent("held", heldFiles(project), sender);
  locator.byContent("queued", offers, recipient);

  const workerWith = new Map<string, string>();
  const inProcess = new Map<Role, MailFile[]>();
  for (const worker of missing.size > 0 ? project.workers : []) {
    const files = currentWork(worker).flatMap((work) => (work.path === except?.path ? [] : work.files));
    inProcess.set(worker.role, [...(inProcess.get(worker.role) ?? []), ...files]);
    if (isPool(worker.role)) for (const { name } of files) workerWith.set(name, worker.name);
  }
  locator.byName("working", (role) => inProcess.get(role)?.map(({ name }) => name) ?? [], true, workerWith);
  for (const [role, files] of inProcess) locator.byContent("working", files, () => role, workerWith);
  if (missing.size > 0) locator.byContent("held", failedFiles(project), sender);

  // Mail that has been renamed, or that a daemon of another version delivered, can only be found by reading it.
  for (const task of missing.values())
    if (task.dropped || (task.legs.length === 0 && tasks.isRecorded(task))) missing.delete(task.id);
  for (const role of missing.size > 0 ? roles : []) {
    const place = role.mailbox.place("inbox/new");
    locator.byContent(
      "queued",
      waiting(role).map((name) => fileIn(place, name)),
      () => role,
    );
  }
  return found;
}
