// Several CLIs draw their input between two horizontal rules, at the bottom of what they have drawn.
import type { Cell, Screen } from "./screen.ts";
import { textOf } from "./screen.ts";

const RULE = /^─{8}|─{8}$/u;

export interface RuledInput {
  /** The first character of the input's first line, which tells its mode. */
  prompt: string;
  /** Without the prompt and any placeholder. */
  text: string;
  /** Whether the terminal's cursor, shown or not, is between the rules. */
  hasCursor: boolean;
  /** The lines above the upper rule, and the filled ones below the lower. */
  above: string[];
  footer: string[];
}

/** What lies between the screen's last two rules. Dim text there is the CLI's own placeholder. */
export function ruledInput({ lines, cells, cursor }: Screen): RuledInput | undefined {
  const lower = lines.findLastIndex((line) => RULE.test(line));
  const upper = lines.findLastIndex((line, row) => row < lower && RULE.test(line));
  const [first, ...rest] = upper < 0 ? [] : cells.slice(upper + 1, lower);
  if (!first) return undefined;
  // A CLI that draws its own cursor puts it on the placeholder's first letter.
  const hasPlaceholder = first.slice(2).some((cell) => cell.character !== " " && cell.isDim);
  const isTyped = (cell: Cell): boolean => !hasPlaceholder || !(cell.isDim || cell.isInverse);
  const text = [first.slice(1), ...rest].map((row) => textOf(row, isTyped).trim()).join("\n");
  const footer = lines.slice(lower + 1).filter((line) => line !== "");
  const hasCursor = cursor.y > upper && cursor.y < lower;
  return { prompt: first[0]?.character ?? "", text: text.trim(), hasCursor, above: lines.slice(0, upper), footer };
}
