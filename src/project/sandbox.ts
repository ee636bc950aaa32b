// What an agent's sandbox must let it write, and what it must not.

import { exists } from "../system/fs/read.ts";
import { commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import { launchFolder, statePath } from "./layout.ts";
import { Mailbox } from "./mailbox.ts";
import type { Project } from "./project.ts";
import type { Worker } from "./roles.ts";

/** The folders beyond its worktree that an agent's commands write to, in either profile. */
export function writableFolders({ root }: Project, worker: Worker): string[] {
  const state = (["locks", "journal", "board", "sessions"] as const).map((name) => statePath(root, name));
  const gitFolder = gitFolderOf(worker.worktree);
  const common = gitFolder && commonFolderOf(gitFolder);
  const shared = ["objects", "refs", "logs", "reftable", "rr-cache", "lfs"]
    .map((name) => `${common}/${name}`)
    .filter(exists);
  // The root's index lies in the git folder itself, beside the hooks.
  const git = gitFolder === undefined ? [] : gitFolder === common ? [gitFolder] : [gitFolder, ...shared];
  const queue = worker.role.mailbox === worker.mailbox ? [] : [worker.role.mailbox.top];
  return [...new Set([...state, new Mailbox(root).top, ...queue, ...git])];
}

/** What runs, or says what runs, outside the sandboxes; and other workers' files, which lie inside the root. */
export function protectedPaths({ root }: Project, worker: Worker): string[] {
  const gitFolder = gitFolderOf(worker.worktree);
  const common = gitFolder && commonFolderOf(gitFolder);
  const ofGit = common ? [`${common}/hooks`, `${common}/config`] : [];
  const links = gitFolder === common ? [] : [`${worker.worktree}/.git`, `${gitFolder}/commondir`];
  const others = worker.worktree === root ? [`${root}/.worktrees`, ...(common ? [`${common}/worktrees`] : [])] : [];
  const ours = (["config", "roles", "socket", "relay"] as const).map((name) => statePath(root, name));
  return [...ofGit, ...links, ...others, ...ours, launchFolder(root)];
}
