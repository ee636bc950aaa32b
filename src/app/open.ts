// From a caller to the context that a use case runs in.

import { actingWorker } from "../project/acting-worker.ts";
import type { CallerContext, Context } from "../project/context.ts";
import type { Caller } from "../project/discovery.ts";
import { findRoot, requireRoot, rootOrCheckout } from "../project/discovery.ts";
import { loadProject, loadWritableProject } from "../project/project.ts";
import { bestEffort } from "../system/failure.ts";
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
  const needsRoot = caller.root !== undefined && findRoot(caller.folder, false) !== project.root;
  const needsRole = caller.role && bestEffort(() => actingWorker(project, { ...caller, role: undefined })) !== worker;
  const identity = [...(needsRoot ? ["--root", project.root] : []), ...(needsRole ? ["--role", worker.name] : [])];
  return { ...context, worker, folder: caller.folder, identity };
}

/** For what also works before there is a project: the root, or else the folder that would become it. */
export function openCheckout(caller: Caller): Checkout {
  return { folder: rootOrCheckout(caller), env: caller.env };
}
