import { SHIM_VARIABLE, scriptsFolder } from "../project/layout.ts";
import type { ProfileName } from "../protocol/profiles.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { exists, isFolder, listNames, readText, realPath } from "../system/fs/read.ts";
import { selfCommand } from "../system/processes.ts";
import { shellWord } from "../text/wording.ts";

/** Upstream's script names, and the arguments that do their job. The `.bb` files that `bb` itself loads stay as they are. */
export const SCRIPT_NAMES: Record<string, string> = {
  "swarm_handoff.sh": "submit",
  "ready_for_next.sh": "claim",
  "ready_for_next_task.sh": "claim --task",
  "ready_for_next_batch.sh": "claim --batch",
  "done_with_current.sh": "complete",
  "done_with_current_task.sh": "complete --task",
  "done_with_current_batch.sh": "complete --batch",
  merge_and_process: "merge",
  "merge_and_process.sh": "merge",
  "handoffd.bb": "daemon",
  "stop_handoff_daemon.sh": "stop",
  "pack_board.sh": "board",
};

/** July's payloads name this script, which upstream never shipped. */
export const ADDED_SCRIPT = "merge_and_process";

/** The root's scripts folder, then each worktree's copy. */
export function scriptFolders(root: string, worktrees: string[]): string[] {
  const others = listNames(`${root}/.worktrees`).sort();
  const all = [root, ...worktrees, ...others.map((name) => `${root}/.worktrees/${name}`)];
  return [...new Set(all.map(scriptsFolder).filter(isFolder).map(realPath))];
}

export const EXECUTABLE = 0o755;
const HEAD = "#!/bin/sh\n# A swarmforge shim for ";

/** The shell words that do the job of a script, or run swarmforge itself. The path is absolute, as PATH gets changed. */
export function commandFor(script: string | undefined, quote: (word: string) => string = shellWord): string {
  return [...selfCommand().map(quote), ...(script ? [SCRIPT_NAMES[script]] : [])].join(" ");
}

export function shimText(script: string | undefined, profile?: ProfileName): string {
  const variables = [...(script ? [`${SHIM_VARIABLE}=1`] : []), ...(profile ? [`SWARMFORGE_PROFILE=${profile}`] : [])];
  const setting = variables.map((variable) => `export ${variable}\n`).join("");
  // The binary would obey these, which an agent that works on a Bun project may have set.
  return `${HEAD}${JSON.stringify(selfCommand())}\nunset BUN_OPTIONS BUN_BE_BUN\n${setting}exec ${commandFor(script)} "$@"\n`;
}

/** The files that a shim needs in order to run. Undefined if this is no shim of ours. */
export function shimTargets(path: string): string[] | undefined {
  const text = bestEffort(() => readText(path));
  if (!text?.startsWith(HEAD)) return undefined;
  const words: string[] = bestEffort(() => [...JSON.parse(text.slice(HEAD.length).split("\n")[0] ?? "")]) ?? [];
  return words.filter((word) => `${word}`.startsWith("/"));
}

/** Writes every shim, or none if that would replace a file that is not one. */
export function writeShims(folder: string, profile: ProfileName | undefined): string[] {
  const scripts = Object.keys(SCRIPT_NAMES);
  const foreign = scripts.filter((script) => exists(`${folder}/${script}`) && !shimTargets(`${folder}/${script}`));
  if (foreign.length > 0) {
    const message = `${folder} already has ${foreign.join(", ")}. Choose another folder; or, to replace upstream's scripts and keep the originals, run: swarmforge install`;
    throw new Failure("refused", "would-overwrite", message);
  }
  for (const script of scripts) writeDurably(`${folder}/${script}`, shimText(script, profile), EXECUTABLE);
  return scripts.map((script) => `${folder}/${script}`);
}
