import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import type { Mailbox, MailFolder, Place } from "./mailbox.ts";

/** A stage of the pipeline: an address and a queue. */
export interface Role {
  name: string;
  /** As written, in lower case. A bad one stops only this role's claims. */
  mode: string;
  propagation?: string;
  /** Where its mail waits, and where what it has sent is kept. */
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
  /** Where its current and completed work lies. */
  mailbox: Mailbox;
}

/** One role with one worker for each row. `mailboxOf` gives rows in the same worktree the same mailbox. */
export function rolesOf(rows: RoleRow[], mailboxOf: (row: RoleRow, index: number) => Mailbox): Role[] {
  const roles = rows.map((row, index): Role => {
    const { name, mode, propagation, worktreeName, session, agent } = row;
    const mailbox = mailboxOf(row, index);
    const worker = { name, worktree: mailbox.worktree, worktreeName, session, agent, mailbox } as Worker;
    worker.role = { name, mode, propagation, mailbox, housemates: [], workers: [worker] };
    return worker.role;
  });
  for (const residents of Map.groupBy(roles, ({ mailbox }) => mailbox).values()) {
    for (const role of residents) role.housemates = residents.filter((other) => other !== role).map(({ name }) => name);
  }
  return roles;
}

/** The role's name if its files need the `_for_<role>` suffix. */
export function sharingName(role: Role): string | undefined {
  return role.housemates.length > 0 ? role.name : undefined;
}

/** Where the role's copies lie when they are in `folder`: claimed mail is with its workers, the rest in its queue. */
export function placesOf(role: Role, folder: MailFolder): Place[] {
  const isClaimed = folder === "inbox/in_process" || folder === "inbox/completed";
  return (isClaimed ? role.workers : [role]).map(({ mailbox }) => mailbox.place(folder));
}
