// Upstream's scripts, run from a subfolder, make a mailbox there that nothing watches.

import { strandedMailboxOf } from "../../install/worktree.ts";
import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { Mailbox, mailFolders } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { header } from "../../protocol/handoff.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { mailUnder, readSoundMail } from "../../store/mail/mail.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists, listEntries } from "../../system/fs/read.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { tryGit } from "../../system/git/run.ts";
import { plural } from "../../text/wording.ts";
import type { Finding } from "../finding.ts";
import { finding } from "../finding.ts";

/** Searched breadth first, so the limit drops only the deepest folders, where agents seldom stand. */
const FOLDER_LIMIT = 50_000;
const NEVER_WORKED_IN = new Set([".git", ".swarmforge", "node_modules", ".venv"]);

/** The unfinished mail in a phantom mailbox. Nothing is ever held in one, as only the daemon holds mail. */
export function phantomMail(phantom: Mailbox): MailFile[] {
  const folders = mailFolders(({ isLive, state }) => isLive && state !== "held");
  return folders.flatMap((name) => bestEffort(() => mailUnder(phantom.place(name))) ?? []);
}

export function checkPhantoms(context: Context): Finding[] {
  const { project } = context;
  const findings: Finding[] = [];
  const homes = new Set(project.mailboxes.map(({ worktree }) => worktree));
  const queue = project.mailboxes.map((mailbox) => ({ folder: mailbox.worktree, mailbox }));
  for (const { folder, mailbox } of queue) {
    const entries = (bestEffort(() => listEntries(folder)) ?? []).filter((entry) => entry.isDirectory());
    if (!homes.has(folder) && entries.some(({ name }) => name === ".swarmforge")) {
      const isWorktree = folder.startsWith(`${project.root}/.worktrees/`) && mailbox === project.mailbox;
      // A folder with its own roles is another project, and one with a `.git` is a backup of a whole worktree.
      if (!isWorktree && [statePath(folder, "roles"), `${folder}/.git`, `${folder}/.swarmforge/.git`].some(exists))
        continue;
      findings.push(...phantomIn(context, new Mailbox(folder), isWorktree ? undefined : mailbox));
    }
    for (const { name } of entries) {
      const path = `${folder}/${name}`;
      if (queue.length < FOLDER_LIMIT && !NEVER_WORKED_IN.has(name) && !homes.has(path))
        queue.push({ folder: path, mailbox });
    }
  }
  return findings;
}

/** Mail that is another role's, or that the real mailbox has too, was copied here rather than left here. */
function isCopied({ roles }: Project, files: MailFile[], real: Mailbox): boolean {
  const names = new Set(mailFolders().flatMap((folder) => mailUnder(real.place(folder)).map(({ name }) => name)));
  return readSoundMail(files).some(({ name, place, handoff }) => {
    const owner = findNamed(roles, header(handoff, place.isInbox ? "recipient" : "from"));
    return names.has(name) || (owner !== undefined && owner.mailbox !== real.ofRole);
  });
}

function phantomIn({ project, env }: Context, phantom: Mailbox, real: Mailbox | undefined): Finding[] {
  const files = phantomMail(phantom);
  const isInRepository = gitFolderOf(project.root) !== undefined && project.movedFrom === undefined;
  // What git tracks is part of the source, such as a test's fixture.
  if (
    files.length === 0 ||
    (isInRepository && tryGit({ folder: phantom.worktree, env }, ["ls-files", ".swarmforge"]).stdout)
  )
    return [];
  const message = `It holds ${plural(files.length, "handoff")}, and is the mailbox of no role.`;
  const byHand = (fix: string): Finding[] => [finding("phantom-mailbox", phantom.top, message, { manual: true, fix })];
  if (project.mailboxes.some(({ worktree }) => strandedMailboxOf(worktree) === phantom.worktree))
    return byHand("swarmforge init");
  if (!real) return byHand("Add this worktree's role to the conf again, or move its mail away.");
  if (isCopied(project, files, real)) return byHand("It looks like a backup. Move it out of the project.");
  return [finding("phantom-mailbox", phantom.top, message, { mailbox: real, phantom })];
}
