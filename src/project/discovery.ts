import { basename, dirname, resolve } from "@std/path";
import type { Environment } from "../system/child.ts";
import { Failure } from "../system/failure.ts";
import { exists, realPath, statOf } from "../system/fs/read.ts";
import { commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import { CONF_PATH, statePath } from "./layout.ts";

/** Who asks, and from where. A front end makes it from its process and its arguments. */
export interface Caller {
  /** The real path of the folder that relative paths count from. */
  folder: string;
  env: Environment;
  /** `--root` and `--role`, as typed. */
  root?: string;
  role?: string;
  signal?: AbortSignal;
}

export function hasRoles(folder: string): boolean {
  return exists(statePath(folder, "roles"));
}

export function* selfAndAncestors(folder: string): Generator<string> {
  for (let current = folder; current; current = current.slice(0, current.lastIndexOf("/"))) yield current;
}

/** The real path of the folder that a command was pointed at, or else is running in. */
export function startFolder(caller: Caller): string {
  if (caller.root === undefined) return caller.folder;
  const folder = realPath(caller.root.startsWith("/") ? caller.root : resolve(caller.folder, caller.root));
  if (statOf(folder)?.isDirectory()) return folder;
  throw new Failure("environment", "no-root", `Cannot find SwarmForge project root: ${folder} is not a folder.`);
}

/** The folder whose `.worktrees` holds this one. A copied project's `.git` files still name the original; this does not. */
function enclosingRoot(folder: string): string | undefined {
  const root = /^(.+)\/\.worktrees\/[^/]+$/.exec(folder)?.[1];
  return root && hasRoles(root) ? root : undefined;
}

function mainCheckoutOf(gitFolder: string): string | undefined {
  const common = commonFolderOf(gitFolder);
  return basename(common) === ".git" ? realPath(dirname(common)) : undefined;
}

/** Worktrees hold copies of roles.tsv, so the main checkout wins over a nearer folder, unless that was `named`. */
export function findRoot(start: string, named: boolean): string | undefined {
  let nearest: string | undefined;
  for (const folder of selfAndAncestors(start)) {
    const enclosing = enclosingRoot(folder);
    if (enclosing) return nearest && named && nearest !== folder ? nearest : enclosing;
    if (!nearest && hasRoles(folder)) nearest = folder;
    const gitFolder = gitFolderOf(folder);
    if (!gitFolder) continue;
    if (nearest && nearest !== folder && named) return nearest;
    const main = gitFolder === `${folder}/.git` ? folder : mainCheckoutOf(gitFolder);
    if (main && hasRoles(main)) return main;
    if (nearest) return hasRoles(folder) ? folder : nearest;
  }
  return nearest;
}

export function requireRoot(caller: Caller): string {
  const start = startFolder(caller);
  const root = findRoot(start, caller.root !== undefined);
  if (root) return root;
  throw new Failure(
    "environment",
    "no-root",
    `Cannot find SwarmForge project root: no .swarmforge/roles.tsv in or above ${start}. Pass --root DIR, or run: swarmforge init`,
  );
}

/** For commands that also work before there is a roles.tsv: the conf's folder, else git's top level, else `start`. */
export function rootOrCheckout(caller: Caller): string {
  const start = startFolder(caller);
  const root = findRoot(start, caller.root !== undefined);
  for (const folder of selfAndAncestors(start)) {
    if (folder === root) break;
    const gitFolder = gitFolderOf(folder);
    if (!gitFolder && !exists(`${folder}/${CONF_PATH}`)) continue;
    // A worktree of the project has both, and still belongs to the root. A repository that merely lies below does not.
    const isWorktree = enclosingRoot(folder) !== undefined || (gitFolder && mainCheckoutOf(gitFolder) === root);
    return root && isWorktree ? root : folder;
  }
  return root ?? start;
}

/** The top of the working tree that `folder` lies in, if any. */
export function checkoutAround(folder: string): string | undefined {
  return [...selfAndAncestors(folder)].find(gitFolderOf);
}
