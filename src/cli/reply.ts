import type { Answer } from "../app/answer.ts";
import { bestEffort } from "../system/failure.ts";
import { isTerminal, STDERR, STDOUT, writeAll } from "../system/stdio.ts";
import { linesToText } from "../text/lines.ts";
import { inert } from "../text/wording.ts";

export interface Reply extends Answer {
  /** The text has colours of ours, and users' text in it is already made inert. */
  styled?: boolean;
}

/** A program gets the bytes as they are; a terminal must not be able to take them for commands. */
export function print(text: string, styled: boolean = false): void {
  writeAll(STDOUT, styled || !isTerminal(STDOUT) ? text : inert(text));
}

export function printJson(document: object): void {
  print(`${JSON.stringify(document, null, 2)}\n`);
}

export function warn(text: string): void {
  bestEffort(() => writeAll(STDERR, `${inert(text)}\n`));
}

/** Results on stdout, notices on stderr; or with `--json`, both in one document. */
export function reply(flags: { json?: boolean }, { text, json, notices = [], styled }: Reply): void {
  if (flags.json) printJson({ ...json(), ...(notices.length > 0 ? { notices } : {}) });
  else print(linesToText(text()), styled);
  for (const notice of notices) warn(`Notice: ${notice}`);
}
