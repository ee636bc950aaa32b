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
