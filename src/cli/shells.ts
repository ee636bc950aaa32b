import { commandFor, SCRIPT_NAMES } from "../install/shims.ts";
import { SHIM_VARIABLE } from "../project/layout.ts";
import { usageError } from "../system/failure.ts";
import { isOneOf } from "../text/spelling.ts";
import { quoted, shellWord } from "../text/wording.ts";

export const SHELLS = ["bash", "zsh", "fish"] as const;
export type Shell = (typeof SHELLS)[number];

export function shellNamed(name: string): Shell {
  if (isOneOf(SHELLS, name)) return name;
  throw usageError(`The shell must be bash, zsh or fish; got ${quoted(name)}.`);
}

/** Unlike sh, fish reads backslashes inside single quotes. */
export function fishWord(word: string): string {
  return `'${word.replace(/[\\']/g, "\\$&")}'`;
}

export function aliasLines(shell: Shell): string[] {
  return Object.keys(SCRIPT_NAMES).map((script) =>
    shell === "fish"
      ? `function ${script}; env ${SHIM_VARIABLE}=1 ${commandFor(script, fishWord)} $argv; end;`
      : `alias ${script}=${shellWord(`${SHIM_VARIABLE}=1 ${commandFor(script)}`)}`,
  );
}
