// Upstream's scripts, run from a subfolder, make a mailbox there that nothing watches.

import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { Mailbox, mailFolders } from "../../project/mailbox.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { mailUnder } from "../../store/mail/mail.ts";
import type { Environment } from "../../system/child.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, listEntries } from "../../system/fs/read.ts";
import { queryGit } from "../../system/git/git.ts";
import { plural } from "../../text/wording.ts";
import { type Finding, finding } from "../finding.ts";

/** Searched breadth first, so the limit drops only the deepest folders, where agents seldom stand. */
const FOLDER_LIMIT = 50_000;
const NEVER_WORKED_IN = new Set([".git", ".swarmforge", "node_modules", ".venv"]);

/** The unfinished mail in a phantom mailbox. Nothing is ever held in one, as only the daemon holds mail. */
export function phantomMail(phantom: Mailbox): MailFile[] {
  const folders = mailFolders(({ isLive, state }) => isLive && state !== "held");
  return folders.flatMap((name) => bestEffort(() => mailUnder(phantom.place(name))) ?? []);
}

export function checkPhantoms({ project, env }: Context): Finding[] {
  const findings: Finding[] = [];
  const homes = new Set(project.mailboxes.map(({ worktree }) => worktree));
  const queue = project.mailboxes.map((mailbox) => ({ folder: mailbox.worktree, mailbox }));
  for (const { folder, mailbox } of queue) {
    const entries = (bestEffort(() => listEntries(folder)) ?? []).filter((entry) => entry.isDirectory());
    if (!homes.has(folder) && entries.some(({ name }) => name === ".swarmforge")) {
      const isWorktree = folder.startsWith(`${project.root}/.worktrees/`) && mailbox === project.mailbox;
      // A folder with its own roles is another project.
      if (!isWorktree && exists(statePath(folder, "roles"))) continue;
      findings.push(...phantomIn(new Mailbox(folder), isWorktree ? undefined : mailbox, env));
    }
    for (const { name } of entries) {
      const path = `${folder}/${name}`;
      if (queue.length < FOLDER_LIMIT && !NEVER_WORKED_IN.has(name) && !homes.has(path))
        queue.push({ folder: path, mailbox });
    }
  }
  return findings;
}

function phantomIn(phantom: Mailbox, real: Mailbox | undefined, env: Environment): Finding[] {
  const count = phantomMail(phantom).length;
  // What git tracks is part of the source, such as a test's fixture.
  if (count === 0 || bestEffort(() => queryGit({ folder: phantom.top, env }, ["ls-files"]).stdout)) return [];
  const message = `It holds ${plural(count, "handoff")}, and is the mailbox of no role.`;
  const extra: Partial<Finding> = real
    ? { mailbox: real, phantom }
    : { manual: true, fix: "Add this worktree's role to roles.tsv again, or move its mail away." };
  return [finding("phantom-mailbox", phantom.top, message, extra)];
}
