// Where git tracks upstream's scripts, a shim in their place is a change that `git add -A` would commit, with this
// machine's path in it, and that a hard reset would undo. Git does neither to a file that it is told to skip.

import { checkoutAround } from "../project/discovery.ts";
import type { Environment } from "../system/child.ts";
import { askGit } from "../system/git/run.ts";
import { excludeState, unexclude } from "./git-exclude.ts";
import { ADDED_SCRIPT, SCRIPT_NAMES, scriptFolders, shimTargets } from "./shims.ts";

const ADDED_PATTERN = `**/swarmforge/scripts/${ADDED_SCRIPT}`;

function markScripts(folder: string, env: Environment, flag: string, isMeant: (path: string) => boolean): void {
  const checkout = { folder, env };
  if (!checkoutAround(folder)) return;
  const tracked = askGit(checkout, ["ls-files", "-z", "--", ...Object.keys(SCRIPT_NAMES)]).split("\0");
  const names = tracked.filter((name) => name !== "" && isMeant(`${folder}/${name}`));
  if (names.length > 0) askGit(checkout, ["update-index", flag, "--", ...names]);
}

/** With `all`, also the scripts that are about to become shims. */
export function hideShims(root: string, worktrees: string[], env: Environment, all: boolean = false): void {
  excludeState(root, [ADDED_PATTERN]);
  for (const folder of scriptFolders(root, worktrees))
    markScripts(folder, env, "--skip-worktree", (path) => all || shimTargets(path) !== undefined);
}

export function unhideScripts(root: string, folders: string[], env: Environment): void {
  unexclude(root, ADDED_PATTERN);
  for (const folder of folders) markScripts(folder, env, "--no-skip-worktree", () => true);
}
