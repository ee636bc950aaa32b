import type { Answer } from "../app/answer.ts";
import { bestEffort, errorCode, Failure } from "../system/failure.ts";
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

const jsonText = (document: object): string => `${JSON.stringify(document, null, 2)}\n`;

export function printJson(document: object): void {
  print(jsonText(document));
}

export function warn(text: string): void {
  bestEffort(() => writeAll(STDERR, `${inert(text)}\n`));
}

/** Results on stdout, notices on stderr; or with `--json`, both in one document. */
export function reply(flags: { json?: boolean }, { text, json, notices = [], styled }: Reply): void {
  const output = flags.json ? jsonText({ ...json(), ...(notices.length > 0 ? { notices } : {}) }) : linesToText(text());
  try {
    print(output, styled && !flags.json);
  } catch (error) {
    if (errorCode(error) === "EPIPE") throw error;
    // The command has done its work by now, and the usual advice to try again would have it done twice.
    const start = linesToText(text()).split("\n", 3).join("\n");
    throw new Failure(
      "environment",
      "output-failed",
      `${start}\nThat stands, but it could not be written to standard output (${errorCode(error)}). Do not repeat a change.`,
    );
  }
  for (const notice of notices) warn(`Notice: ${notice}`);
}
