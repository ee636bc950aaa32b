// From a caller to the context that a use case runs in.

import { actingWorker, refuseLent } from "../project/acting-worker.ts";
import type { CallerContext, Context } from "../project/context.ts";
import type { Caller } from "../project/discovery.ts";
import { findRoot, requireRoot, rootOrCheckout, startFolder } from "../project/discovery.ts";
import { readPlacement } from "../project/placement.ts";
import { loadProject, loadWritableProject } from "../project/project.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import type { Checkout } from "../system/git/run.ts";

export function openToRead(caller: Caller): Context {
  const { env, signal } = caller;
  return { project: loadProject(requireRoot(caller), env), env, signal };
}

export function openToChange(caller: Caller): Context {
  const { env, signal } = caller;
  return { project: loadWritableProject(requireRoot(caller), env), env, signal };
}

export function openAsWorker(caller: Caller): CallerContext {
  const context = openToChange(caller);
  const { project } = context;
  const worker = actingWorker(project, caller);
  refuseLent(worker);
  const needsRoot = caller.root !== undefined && findRoot(caller.folder, false) !== project.root;
  const needsRole = caller.role && bestEffort(() => actingWorker(project, { ...caller, role: undefined })) !== worker;
  const identity = [...(needsRoot ? ["--root", project.root] : []), ...(needsRole ? ["--role", worker.name] : [])];
  return { ...context, worker, folder: caller.folder, identity };
}

/** A machine that has joined has only its own workers' current work, and decides nothing. */
export function refuseAwayFromHome(caller: Caller, command: string): void {
  const root = findRoot(startFolder(caller), caller.root !== undefined);
  const machine = root && readPlacement(root).joined?.name;
  if (!machine) return;
  const message = `This is the machine ${machine}, which only lends workers. Run swarmforge ${command} at home, where the hub is.`;
  throw new Failure("refused", "not-home", message);
}

/** For what also works before there is a project: the root, or else the folder that would become it. */
export function openCheckout(caller: Caller): Checkout {
  return { folder: rootOrCheckout(caller), env: caller.env };
}
