import type { Environment } from "../system/child.ts";
import type { Checkout } from "../system/git/run.ts";
import { isUpstreamProject, SHIM_VARIABLE } from "./layout.ts";
import type { Project } from "./project.ts";
import type { Worker } from "./roles.ts";

/** All that a use case may know of its surroundings. Only the front ends read the process's own. */
export interface Context {
  project: Project;
  env: Environment;
  /** Ends any waiting. A change that has begun is finished. */
  signal?: AbortSignal;
}

export interface WorkerContext extends Context {
  worker: Worker;
}

/** For a worker's own commands. */
export interface CallerContext extends WorkerContext {
  /** Where the caller stands. */
  folder: string;
  /** Those of the caller's `--root` and `--role` that a command of its own would need too. */
  identity: string[];
}

/** Whether the caller knows the protocol from upstream's prompts, and so must see upstream's output. */
export function speaksUpstream({ project, env }: Context): boolean {
  return Boolean(env[SHIM_VARIABLE]) || isUpstreamProject(project.root);
}

export function rootCheckout({ project, env }: Context): Checkout {
  return { folder: project.root, env };
}

export function ownCheckout({ worker, env }: WorkerContext): Checkout {
  return { folder: worker.worktree, env };
}
