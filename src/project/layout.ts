/** The folders under one worktree's `.swarmforge/handoffs`. Roles that share a worktree share it. */
export class Mailbox {
  readonly top: string;

  constructor(readonly worktree: string) {
    this.top = `${worktree}/.swarmforge/handoffs`;
  }

  folder(name: MailboxFolder): string {
    return `${this.top}/${name}`;
  }

  file(folder: MailboxFolder, name: string): string {
    return `${this.top}/${folder}/${name}`;
  }

  get sequence(): string {
    return `${this.top}/sequence`;
  }

  get sequenceLock(): string {
    return `${this.top}/sequence.lock`;
  }
}

/** What upstream's launcher makes in every worktree. */
export const STANDARD_FOLDERS = [
  "outbox",
  "outbox/tmp",
  "sent",
  "failed",
  "inbox/new",
  "inbox/in_process",
  "inbox/completed",
] as const;

/** Made when first needed. */
type OptionalFolder =
  "pending_approval" | "first_offer" | "withdrawn" | "set_aside" | "inbox/marks" | "inbox/withdrawn";

export type MailboxFolder = (typeof STANDARD_FOLDERS)[number] | OptionalFolder;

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
  rejected: "/rejected-tasks",
  notify: "/notify",
  sessions: "/sessions",
  installed: "/installed",
} as const;

/** A path under the root's `.swarmforge`. */
export function statePath(root: string, name: keyof typeof PROJECT_FILES): string {
  return `${root}/.swarmforge${PROJECT_FILES[name]}`;
}

/** Where upstream keeps its scripts, in the root and in each worktree. */
export function scriptsFolder(worktree: string): string {
  return `${worktree}/swarmforge/scripts`;
}
