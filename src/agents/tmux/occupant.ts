// Who would get the text that is typed into a pane.

import type { ProcessRow } from "../../system/processes.ts";
import type { Adapter } from "../adapter.ts";
import { adapterRunning } from "../adapters.ts";
import { generic } from "../generic/adapter.ts";

const SHELLS = new Set(["sh", "ash", "dash", "bash", "zsh", "ksh", "mksh", "csh", "tcsh", "fish", "nu", "pwsh"]);

function isShell([program = ""]: string[]): boolean {
  // A login shell's name starts with a dash.
  return SHELLS.has(program.replace(/^.*\/|^-/, ""));
}

function isAtPrompt(words: string[]): boolean {
  const args = words.slice(1);
  return (
    isShell(words) && (args.every((arg) => arg.startsWith("-")) || /^(-i|--rcfile|--init-file)$/.test(args[0] ?? ""))
  );
}

export interface Occupant {
  adapter: Adapter;
  /** The agent's own process, which stays the same for as long as it runs. */
  pid: number;
  /** A shell would run what is typed. One that merely wraps an agent is not bare; one at its prompt is. */
  isBareShell: boolean;
}

/** `foreground` has each process after its parent. `mayBeScript` says that the agent may itself be a shell script. */
export function occupantOf(
  foreground: Pick<ProcessRow, "pid" | "words">[],
  mayBeScript: boolean,
): Occupant | undefined {
  const processes = foreground.map(({ pid, words }) => ({ pid, words: words() }));
  for (const { pid, words } of processes) {
    const adapter = adapterRunning(words);
    if (adapter) return { adapter, pid, isBareShell: false };
  }
  const program = mayBeScript ? processes[0] : processes.find(({ words }) => !isShell(words));
  const pid = (program ?? processes[0])?.pid;
  const isBareShell = !program || processes.some(({ words }) => isAtPrompt(words));
  return pid === undefined ? undefined : { adapter: generic, pid, isBareShell };
}
