import type { Worker } from "../../project/roles.ts";
import { poolName } from "../../project/roles.ts";
import { wakeCause } from "../../protocol/wake.ts";
import type { WorkerState } from "./live-state.ts";

export type StallCode =
  | "daemon-down"
  | "heartbeat-stale"
  | "delivery-delayed"
  | "mailbox-lost"
  | "tmux-missing"
  | "agent-missing"
  | "agent-limited"
  | "agent-busy"
  | "wake-put-off"
  | "claim-stuck"
  | "work-stalled"
  | "several-in-process"
  | "mail-unclaimed"
  | "held-for-approval"
  | "merge-conflict"
  | "forwarded-not-completed"
  | "work-unseen"
  | "task-dropped"
  | "task-blocked"
  | "task-rode-along"
  | "machine-silent"
  | "machine-trouble"
  | "receipt-overdue"
  | "unreadable";

export interface Stall {
  code: StallCode;
  role?: string;
  /** Which one, in a pool. */
  worker?: string;
  /** The other machine that has reported it. */
  machine?: string;
  path: string;
  message: string;
  fix: string;
  /** Nothing is waiting on it yet. */
  idle?: boolean;
  /** A healthy swarm goes through this too, and it has not lasted long enough to tell the two apart. */
  passing?: boolean;
  task?: string;
  /** The end of the agent's pane, where that may tell why. */
  last_lines?: string[];
}

export const whose = (worker: Worker): Pick<Stall, "role" | "worker"> => ({
  role: worker.role.name,
  worker: poolName(worker),
});

export function needsPerson({ idle, passing }: Pick<Stall, "idle" | "passing">): boolean {
  return !idle && !passing;
}

export function needsWake({ worker, facts, attending }: WorkerState): boolean {
  return !worker.machine && !attending && wakeCause(facts, undefined) !== undefined;
}
