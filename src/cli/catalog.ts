import type { Catalog } from "./command.ts";

/** Each command's code is loaded only when it runs. */
// biome-ignore format: one row per command
export const CATALOG: Catalog = {
  init: { summary: "Make the roles' worktrees and mailboxes", load: () => import("./commands/init.ts") },
  submit: { summary: "Check a draft and queue it", load: () => import("./commands/submit.ts") },
  claim: { summary: "Take the next work, or resume the current", load: () => import("./commands/claim.ts") },
  complete: { summary: "Finish the current work", load: () => import("./commands/complete.ts") },
  merge: { summary: "Merge exactly one commit into the role's worktree", load: () => import("./commands/merge.ts") },
  daemon: { summary: "Deliver mail and wake agents", load: () => import("./commands/daemon.ts") },
  stop: { summary: "Stop this project's daemon", load: () => import("./commands/stop.ts") },
  doctor: { summary: "Check the configuration, tree, names and headers", load: () => import("./commands/doctor.ts") },
  status: { summary: "Show what each role is doing, and why nothing moves", load: () => import("./commands/status.ts") },
  trace: { summary: "Show a task's whole journey", load: () => import("./commands/trace.ts") },
  stats: { summary: "Show throughput, wait and work times, and the bottleneck", load: () => import("./commands/stats.ts") },
  task: { summary: "Make a card and send it to the master role", load: () => import("./commands/task.ts") },
  board: { summary: "Draw or change the board", load: () => import("./commands/board.ts") },
  approvals: { summary: "List the handoffs held for approval", load: () => import("./commands/approvals.ts") },
  approve: { summary: "Let a held handoff go on", load: () => import("./commands/approve.ts") },
  reject: { summary: "Send a held handoff's work back to its sender", load: () => import("./commands/reject.ts") },
  retry: { summary: "Offer failed mail again", load: () => import("./commands/retry.ts") },
  release: { summary: "Put a role's current work back in its queue", load: () => import("./commands/release.ts") },
  withdraw: { summary: "Take back unclaimed mail", load: () => import("./commands/withdraw.ts") },
  header: { summary: "Read or set one header of a handoff file", load: () => import("./commands/header.ts") },
  install: { summary: "Replace an upstream project's scripts with shims", load: () => import("./commands/install.ts") },
  uninstall: { summary: "Put upstream's scripts back", load: () => import("./commands/uninstall.ts") },
  shims: { summary: "Write shims under upstream's script names", load: () => import("./commands/shims.ts") },
  aliases: { summary: "Print shell aliases for upstream's script names", load: () => import("./commands/aliases.ts") },
  completions: { summary: "Print shell completions", load: () => import("./commands/completions.ts") },
};
