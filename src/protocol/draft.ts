import { filledLines } from "../text/lines.ts";
import { splitHeaderLine } from "./handoff.ts";
import { ruleFor } from "./headers.ts";

export const DRAFT_LIMIT = 1024 * 1024;

export interface DraftField {
  name: string;
  value: string;
  /** Absent when it came from a flag. */
  line?: number;
}

/** What an agent asks to send, not yet checked. */
export interface Draft {
  fields: DraftField[];
  /** The line on which text that is no header begins. */
  proseLine?: number;
}

/** Whether a value is YAML's opener for a block of indented lines. */
export function opensBlock(value: string): boolean {
  return /^[|>][+-]?$/.test(value);
}

export function parseDraft(text: string): Draft {
  const fields: DraftField[] = [];
  const seen = new Set<string>();
  let previousLine = 0;
  for (const { number: line, text: content } of filledLines(text)) {
    const afterBlank = fields.length > 0 && line > previousLine + 1;
    previousLine = line;
    // A block is one mistake, however many lines it has.
    if (opensBlock(fields.at(-1)?.value ?? "") && /^\s/.test(content)) continue;
    const [name, value = ""] = splitHeaderLine(content) ?? [];
    if (name === undefined || (afterBlank && (!ruleFor(name) || seen.has(name)))) return { fields, proseLine: line };
    seen.add(name);
    fields.push({ name, value, line });
  }
  return { fields };
}
