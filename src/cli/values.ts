// Flags whose values need more than to be taken as they are.

import { openSync } from "node:fs";
import { resolve } from "@std/path";
import type { Caller } from "../project/discovery.ts";
import { DRAFT_LIMIT } from "../protocol/draft.ts";
import { usageError } from "../system/failure.ts";
import { readStream, readTextFile, statOf } from "../system/fs/read.ts";
import { STDIN } from "../system/stdio.ts";
import { parseDuration } from "../text/duration.ts";
import { tidied } from "../text/lines.ts";
import { quoted } from "../text/wording.ts";
import type { Flag } from "./command.ts";

export function durationOf(flag: string, text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds !== undefined) return milliseconds;
  throw usageError(`--${flag} takes a number with s, m, h or d, such as 12h; got ${quoted(text)}.`);
}

export const SINCE_FLAG = {
  since: { type: "string", valueHint: "DURATION", description: "Only this far back, such as 30m, 12h or 7d" },
} as const satisfies Record<string, Flag>;

export function sinceOf({ since }: { since?: string }): number | undefined {
  return since === undefined ? undefined : Math.max(Date.now() - durationOf("since", since), 0);
}

/** A file's text, or with `-` that of standard input. */
export function textFrom(file: string, { folder }: Caller): string {
  const path = resolve(folder, file);
  // A shell's <(...) is a pipe with a name.
  const isPipe = file !== "-" && statOf(path)?.isFIFO();
  const content =
    file === "-" || isPipe
      ? readStream(isPipe ? openSync(path, "r") : STDIN, DRAFT_LIMIT)
      : readTextFile(path, DRAFT_LIMIT, "follow");
  if (!content) throw usageError(`There is no file ${quoted(file)}.`);
  const label = file === "-" ? "Standard input" : quoted(file);
  if (content.defect !== undefined) throw usageError(`${label} ${content.defect}.`);
  if (content.text.includes("\0")) throw usageError(`${label} is not UTF-8 text; save it as UTF-8.`);
  const text = tidied(content.text);
  if (text === "") throw usageError(`${label} is empty.`);
  return text;
}

export const MESSAGE_FILE_FLAG = {
  "message-file": {
    type: "string",
    valueHint: "FILE",
    description: "The message, from a file or with - from standard input",
  },
} as const satisfies Record<string, Flag>;

export function messageOf(flags: { message?: string; "message-file"?: string }, caller: Caller): string | undefined {
  const { message, "message-file": file } = flags;
  if (file !== undefined && message !== undefined) throw usageError("Give --message or --message-file, not both.");
  return file === undefined ? message : textFrom(file, caller);
}
