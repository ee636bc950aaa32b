// From one table of roles to the next, with all mail kept.

import { relative } from "@std/path";
import { statePath } from "../project/layout.ts";
import type { Mailbox } from "../project/mailbox.ts";
import { mailFolders, removedMailbox } from "../project/mailbox.ts";
import type { Project } from "../project/project.ts";
import type { Role, Worker } from "../project/roles.ts";
import { holderOf, isPool } from "../project/roles.ts";
import { findNamed, renderRoles } from "../protocol/formats/roles-tsv.ts";
import { header } from "../protocol/handoff.ts";
import { formatSequence, reservedName } from "../protocol/names.ts";
import { recipientRolesOf, senderOf } from "../protocol/routing.ts";
import { isOnlyToMerge } from "../protocol/tasks/course.ts";
import type { Stretch } from "../protocol/tasks/task.ts";
import { handBack } from "../queue/admin/hand-back.ts";
import { stintSteps } from "../queue/tasks/steps.ts";
import { takeAllOrNone } from "../store/journal/journal.ts";
import type { Step } from "../store/journal/steps.ts";
import { takeSteps } from "../store/journal/steps.ts";
import { copiesIn } from "../store/mail/inbox.ts";
import { handleOf } from "../store/mail/lookup.ts";
import type { Mail, MailFile } from "../store/mail/mail.ts";
import { readSoundMail } from "../store/mail/mail.ts";
import { readCounter } from "../store/mail/sequence.ts";
import { unfinishedFiles } from "../store/mail/unfinished.ts";
import { witnessPath } from "../store/shield.ts";
import { Failure } from "../system/failure.ts";
import { isFolder, listNames } from "../system/fs/read.ts";
import { quoted } from "../text/wording.ts";

const sameIn = (next: Project, { name, worktree }: Worker): boolean =>
  next.workers.some((worker) => worker.name === name && worker.worktree === worktree);

/** The workers that are removed, or given another worktree. */
export function leavingWorkers(existing: Project, next: Project): Worker[] {
  return existing.workers.filter((worker) => !sameIn(next, worker));
}

/** Its files can be told from all others', and have a mailbox to go to that no other role has now. */
function canMove(existing: Project, role: Role, successor: Role): boolean {
  const isTaken = existing.workers.some(
    (worker) => worker.worktree === successor.mailbox.worktree && worker.role !== role,
  );
  return role.housemates.length + successor.housemates.length === 0 && !isTaken;
}

function liveMailOf(project: Project, role: Role): MailFile[] {
  const isParty = ({ handoff }: Mail): boolean =>
    senderOf(handoff, project.roles) === role || recipientRolesOf(handoff, project.roles).includes(role);
  const isOwn = (file: MailFile): boolean =>
    file.place.mailbox.ofRole === role.mailbox && role.mailbox !== project.mailbox;
  return unfinishedFiles(project).filter((file) =>
    file.owner ? file.owner === role : isOwn(file) || readSoundMail([file]).some(isParty),
  );
}

function strandingLines(project: Project, role: Role, mail: MailFile[]): string[] {
  const lines = mail.slice(0, 5).map((file) => {
    const [{ place }, handoff] = [file, readSoundMail([file])[0]?.handoff];
    const subject = handoff && (header(handoff, "task") ?? header(handoff, "message"));
    const releasing =
      place.state === "in_process" ? `swarmforge release --role ${holderOf(role, place)?.name} && ` : "";
    return `- ${subject ? quoted(subject) : relative(project.root, file.path)}: ${releasing}swarmforge withdraw ${handleOf({ ...file, handoff })}`;
  });
  return [...lines, ...(mail.length > lines.length ? [`- and ${mail.length - lines.length} more`] : [])];
}

/** A role with live mail stays. A worker may always go, as its work can wait in its role's queue. */
export function refuseStranding(existing: Project, next: Project): void {
  const lines = existing.roles.flatMap((role) => {
    const successor = findNamed(next.roles, role.name);
    const isKept =
      successor?.name === role.name &&
      (successor.mailbox.worktree === role.mailbox.worktree || canMove(existing, role, successor));
    const mail = isKept ? [] : liveMailOf(existing, role);
    if (mail.length === 0) return [];
    const what = successor ? "moved to that worktree" : "removed";
    return [
      `${role.name} cannot be ${what} while it has live mail. Let it finish, cancel its tasks, or take the mail back:`,
      ...strandingLines(existing, role, mail),
    ];
  });
  if (lines.length > 0) throw new Failure("refused", "roles-differ", lines.join("\n"));
}

/** A whole folder moves at once where nothing is in its way, however much history it has. */
function mergeSteps(from: string, to: string): Step[] {
  const names = listNames(from);
  if (names.length === 0) return [];
  if (listNames(to).length === 0)
    return [
      { do: "remove", path: to },
      { do: "move", path: from, to },
    ];
  return names.flatMap((name) =>
    isFolder(`${from}/${name}`)
      ? mergeSteps(`${from}/${name}`, `${to}/${name}`)
      : { do: "move", path: `${from}/${name}`, to: `${to}/${name}` },
  );
}

/** The root's other folders serve the whole project. */
function relocationSteps({ mailbox: rootMailbox }: Project, from: Mailbox, to: Mailbox): Step[] {
  if (from.top === to.top) return [];
  const isRoot = from === rootMailbox;
  const folders = [
    ...mailFolders(({ state, isInbox }) => state !== "in_process" && state !== "held" && (isInbox || !isRoot)),
    ...(isRoot ? [] : (["first_offer", "set_aside", "drafts"] as const)),
  ];
  const counter = readCounter(from) ?? 0;
  const counting: Step[] =
    counter > (readCounter(to) ?? 0) ? [{ do: "write", path: to.sequence, text: `${formatSequence(counter)}\n` }] : [];
  return [...folders.flatMap((name) => mergeSteps(from.folder(name), to.folder(name))), ...counting];
}

/** What the only worker of a role has yet to merge must not go to its first colleague instead. */
function keepMergesFor(project: Project, worker: Worker): void {
  const { role } = worker;
  for (const { path, name, handoff } of readSoundMail(copiesIn(role, "inbox/new"))) {
    const to = role.mailbox.file("inbox/new", reservedName(name, role.name, worker.name));
    if (isOnlyToMerge(handoff, project.pipeline) && path !== to) takeSteps(project.root, [{ do: "move", path, to }]);
  }
}

/** The table and every move of a role's mail are one entry of the journal. Call with the queue locked. */
export function changeRoles(existing: Project, next: Project, stints: Map<string, Stretch>): void {
  const { root } = existing;
  refuseStranding(existing, next);
  takeSteps(root, stintSteps(root, stints));
  const leaving = leavingWorkers(existing, next);
  for (const worker of leaving) handBack(existing, worker, !next.workers.some(({ name }) => name === worker.name));

  const isInUse = ({ worktree }: Mailbox): boolean => next.mailboxes.some((mailbox) => mailbox.worktree === worktree);
  const moves = existing.roles.flatMap((role) => {
    const successor = next.roles.find(({ name }) => name === role.name);
    if (successor && !isPool(role) && isPool(successor) && !leaving.includes(role.workers[0]))
      keepMergesFor(existing, role.workers[0]);
    // A mailbox that another role takes over keeps its history.
    const stays = successor
      ? !canMove(existing, role, successor)
      : isInUse(role.mailbox) ||
        (role.housemates.length > 0 && role !== existing.roles.find(({ mailbox }) => mailbox === role.mailbox));
    const sources = new Set([
      ...(stays ? [] : [role.mailbox]),
      ...role.workers.flatMap(({ mailbox }) => (mailbox === role.mailbox || isInUse(mailbox) ? [] : mailbox)),
    ]);
    return [...sources].map((from) => ({ from, to: successor?.mailbox ?? removedMailbox(root, role.name) }));
  });
  const returning = next.roles
    .filter(({ name }) => !existing.roles.some((role) => role.name === name))
    .map(({ name, mailbox }) => ({ from: removedMailbox(root, name), to: mailbox }));
  takeAllOrNone(root, [
    ...[...moves, ...returning].flatMap(({ from, to }) => relocationSteps(existing, from, to)),
    { do: "write", path: statePath(root, "roles"), text: renderRoles(next.rows) },
    ...leaving.flatMap((worker): Step[] =>
      isInUse(worker.mailbox) ? [] : [{ do: "remove", path: witnessPath(existing, worker) }],
    ),
  ]);
}
