import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { findNamed, leadRowOf, livesInRoot, roleOf } from "../protocol/formats/roles-tsv.ts";
import type { Handoff } from "../protocol/handoff.ts";
import { header } from "../protocol/handoff.ts";
import { sentBy } from "../protocol/routing.ts";
import type { Mailbox, MailFolder, Place } from "./mailbox.ts";
import type { Placement } from "./placement.ts";
import { HOME, machineOf } from "./placement.ts";

/** A stage of the pipeline: an address and a queue. */
export interface Role {
  name: string;
  /** As written, in lower case. A bad one stops only this role's claims. */
  mode: string;
  propagation?: string;
  /** One of its workers'. Its mail waits there, and what it has sent and completed is kept there. */
  mailbox: Mailbox;
  /** The other roles whose mail waits in that mailbox. */
  housemates: string[];
  workers: [Worker, ...Worker[]];
}

/** What fills a role: a worktree, a session, and at most one piece of current work. */
export interface Worker {
  name: string;
  role: Role;
  worktree: string;
  worktreeName: string;
  session: string;
  /** The program that runs as this worker. */
  agent: string;
  /** Where its current work lies. */
  mailbox: Mailbox;
  /** Where its agent runs, unless that is here. */
  machine?: string;
}

/** One worker for each row. `mailboxOf` gives rows in the same worktree the same mailbox. */
export function rolesOf(
  rows: RoleRow[],
  mailboxOf: (row: RoleRow, index: number) => Mailbox,
  placement: Placement,
): Role[] {
  const mailboxes = new Map(rows.map((row, index) => [row, mailboxOf(row, index)]));
  const roles = [...Map.groupBy(rows, ({ name }) => roleOf(name))].map(([name, own]): Role => {
    const lead = leadRowOf(own);
    const joined = own.find((row) => placement.joined?.workers.includes(row.name));
    // A worker in the root is kept out of the other worktrees, so the queue must be with it.
    const ofRole = mailboxes.get(joined ?? own.find(livesInRoot) ?? lead) as Mailbox;
    const role = {
      name,
      mode: lead.mode,
      propagation: lead.propagation,
      mailbox: ofRole,
      housemates: [] as string[],
    } as Role;
    role.workers = own.map((row): Worker => {
      const [{ worktreeName, session, agent }, mailbox] = [row, mailboxes.get(row) as Mailbox];
      const machine = machineOf(placement, row.name);
      if (machine !== HOME) mailbox.ofRole = ofRole;
      return { name: row.name, role, worktree: mailbox.worktree, worktreeName, session, agent, mailbox, machine };
    }) as Role["workers"];
    return role;
  });
  for (const residents of Map.groupBy(roles, ({ mailbox }) => mailbox).values()) {
    for (const role of residents) role.housemates = residents.filter((other) => other !== role).map(({ name }) => name);
  }
  return roles;
}

export const isPool = ({ workers }: Role): boolean => workers.length > 1;

/** Its commits and merges are on the root's own branch. */
export const isRootWorker = ({ worktreeName }: Worker): boolean => worktreeName === "master";

/** What the headers say of a worker. A role with one worker keeps upstream's files. */
export function poolName(worker: Worker): string | undefined {
  return isPool(worker.role) ? worker.name : undefined;
}

/** The worker of `role` that sent a handoff, unless it has been removed. */
export function workerThatSent(role: Role, handoff: Handoff): Worker | undefined {
  return isPool(role) || header(handoff, "sent_by") ? findNamed(role.workers, sentBy(handoff)) : role.workers[0];
}

/** The role's name if its files need the `_for_<role>` suffix. */
export function sharingName(role: Role): string | undefined {
  return role.housemates.length > 0 ? role.name : undefined;
}

/** Whose current work lies in that place. */
export function holderOf(role: Role | undefined, { mailbox }: Place): Worker | undefined {
  return role?.workers.find((worker) => worker.mailbox === mailbox);
}

/** Where the role's copies lie when they are in `folder`: current work is with its workers, the rest in its own mailbox. */
export function placesOf(role: Role, folder: MailFolder): Place[] {
  return (folder === "inbox/in_process" ? role.workers : [role]).map(({ mailbox }) => mailbox.place(folder));
}
