import { exists, isFolder, listNames } from "../system/fs/read.ts";
import { gitFolderOf } from "../system/git/layout.ts";

const PROJECT_FILES = {
  state: "",
  roles: "/roles.tsv",
  config: "/config.json",
  routes: "/routes.tsv",
  socket: "/tmux-socket",
  held: "/handoffs/pending_approval",
  audits: "/handoffs/audit_pending",
  journal: "/journal",
  locks: "/locks",
  daemon: "/daemon",
  pid: "/daemon/handoffd.pid",
  log: "/daemon/handoffd.log",
  oldLog: "/daemon/handoffd.log.1",
  heartbeat: "/daemon/heartbeat",
  report: "/daemon/state.json",
  stop: "/daemon/stop",
  otherStop: "/handoffd/stop",
  board: "/board",
  cards: "/board/tasks.tsv",
  cardsLock: "/board/tasks.lock",
  records: "/board/records.json",
  archive: "/archive/pruned.jsonl.gz",
  archiveIndex: "/archive/index",
  rejected: "/rejected-tasks",
  notify: "/notify",
  sessions: "/sessions",
  installed: "/installed",
  mailboxes: "/mailboxes",
  removed: "/removed",
  relay: "/relay",
  hub: "/relay/hub.json",
  placement: "/relay/placement.json",
  links: "/relay/links",
  packs: "/relay/packs",
  fromHome: "/relay/home",
} as const;

/** A path under the root's `.swarmforge`. */
export function statePath(root: string, name: keyof typeof PROJECT_FILES): string {
  return `${root}/.swarmforge${PROJECT_FILES[name]}`;
}

/** What people edit, from the root. */
export const CONF_PATH = "swarmforge/swarmforge.conf";
export const SETUP_PATH = "swarmforge/setup";
export const CONSTITUTION_PATH = "swarmforge/constitution.prompt";
export const rolePromptPath = (role: string): string => `swarmforge/roles/${role}.prompt`;

/** The folder that those paths count from. A machine that has joined goes by the home's files, committed or not. */
export function sourceRoot(root: string): string {
  return exists(statePath(root, "fromHome")) ? statePath(root, "fromHome") : root;
}

/** The constitution, the roles' prompts, and what lies beside them. */
export function promptFiles(root: string): string[] {
  const top = sourceRoot(root);
  const filesAt = (path: string): string[] => {
    if (!isFolder(`${top}/${path}`)) return exists(`${top}/${path}`) ? [path] : [];
    return listNames(`${top}/${path}`)
      .sort()
      .flatMap((name) => filesAt(`${path}/${name}`));
  };
  return [CONSTITUTION_PATH, "swarmforge/constitution", "swarmforge/roles"].flatMap(filesAt);
}

/** A forge keeps several projects, and its own conf names only the agent that serves them. */
export function isForgeHost(root: string): boolean {
  return exists(`${root}/packs`) && (exists(`${root}/projects`) || exists(scriptsFolder(root)));
}

/** Set by the shims. */
export const SHIM_VARIABLE = "SWARMFORGE_SHIM";

export function isUpstreamProject(root: string): boolean {
  return exists(scriptsFolder(root)) || exists(`${sourceRoot(root)}/${CONSTITUTION_PATH}`);
}

/**
 * Where `up` keeps what runs outside the agents' sandboxes. It lies beside git's own hooks, so that whatever keeps an
 * agent from those keeps it from these, even an agent whose worktree is the root.
 */
export function launchFolder(root: string): string {
  const gitFolder = gitFolderOf(root);
  return gitFolder ? `${gitFolder}/swarmforge` : `${statePath(root, "state")}/launch`;
}

/** Where upstream keeps its scripts, in the root and in each worktree. */
export function scriptsFolder(worktree: string): string {
  return `${worktree}/swarmforge/scripts`;
}
