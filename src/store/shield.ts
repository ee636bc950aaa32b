// Git takes ignored files for its own to delete: `git clean -x` and `git stash --all` remove them, and so does removing
// a worktree. It leaves alone a folder that is itself a repository, and a worktree that is locked.

import { relative } from "@std/path";
import { checkoutAround } from "../project/discovery.ts";
import { statePath } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { makeFolder, removeDurably, writeDurably } from "../system/fs/durable.ts";
import { exists, isFolder, listNames, readText } from "../system/fs/read.ts";
import { backPointerOf, gitFolderOf } from "../system/git/layout.ts";

/** Bare, so that a clean which is run inside it finds no files of its own either. HEAD is last, as it makes it one. */
function makeRepository(folder: string): void {
  const gitFolder = `${folder}/.git`;
  for (const name of ["objects", "refs"]) makeFolder(`${gitFolder}/${name}`);
  if (exists(`${gitFolder}/HEAD`)) return;
  writeDurably(
    `${gitFolder}/config`,
    "# This keeps git clean and git stash away from swarmforge's mail.\n[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
  );
  writeDurably(`${gitFolder}/HEAD`, "ref: refs/heads/none\n");
}

const LOCK_REASON = "It has swarmforge's mail. To remove it: swarmforge down --remove\n";

/** Git's records of the worktrees outlive even a `.swarmforge` that was deleted whole. */
export function wasShielded(root: string): boolean {
  const records = `${gitFolderOf(root)}/worktrees`;
  return (
    gitFolderOf(root) !== undefined &&
    listNames(records).some((name) => readText(`${records}/${name}/locked`) === LOCK_REASON)
  );
}

function lockWorktree(worktree: string): void {
  const gitFolder = gitFolderOf(worktree);
  const isLinked = gitFolder !== undefined && backPointerOf(gitFolder) !== undefined;
  if (isLinked && !exists(`${gitFolder}/locked`)) writeDurably(`${gitFolder}/locked`, LOCK_REASON);
}

/** Shows, in the root, that a worker's mailbox was once whole. It says "lost" once it has been found not to be. */
export function witnessPath({ root }: Project, worker: Worker): string {
  return `${statePath(root, "mailboxes")}/${encodeURIComponent(relative(root, worker.worktree) || "/")}`;
}

/** Whether the mailbox has been destroyed since it was shielded, even if mail has since made its folders again. */
export function isMailboxLost(project: Project, worker: Worker): boolean {
  const witness = project.movedFrom === undefined ? readText(witnessPath(project, worker)) : undefined;
  return witness !== undefined && (witness !== "" || !exists(`${worker.mailbox.top}/.git/HEAD`));
}

/** After what was lost has been dealt with. */
export function forgetLoss(project: Project, worker: Worker): void {
  removeDurably(witnessPath(project, worker));
  shieldMailbox(project, worker);
}

function shieldMailbox(project: Project, worker: Worker): void {
  const [{ worktree, mailbox }, witness] = [worker, witnessPath(project, worker)];
  if (isMailboxLost(project, worker) && readText(witness) === "") writeDurably(witness, "lost\n");
  if (!isFolder(worktree)) return;
  // Where git tracks a file in `.swarmforge`, such as config.json, it looks inside all the same.
  for (const folder of [statePath(worktree, "state"), mailbox.top]) makeRepository(folder);
  if (worktree !== project.root) lockWorktree(worktree);
  if (!exists(witness)) writeDurably(witness, "");
}

/** Puts the mail and the project's state out of git's reach. It changes nothing where that is so already. */
export function shieldFromGit(project: Project): void {
  const { root, workers } = project;
  if (!checkoutAround(root)) return;
  const others = (["board", "rejected", "relay"] as const).map((name) => statePath(root, name)).filter(exists);
  for (const folder of [statePath(root, "state"), ...others]) makeRepository(folder);
  for (const worker of workers) shieldMailbox(project, worker);
}
