// The screen of a program that we know nothing about. Whatever is in doubt must read as no empty input.
import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import type { Screen } from "../screen.ts";
import { textOf } from "../screen.ts";

/** How far up a dialog can begin, and how many lines of hints and status can stand below an input. */
const DIALOG_LINES = 14;
const FOOTER_LINES = 4;

const PROMPTS = [
  // `> `, `name> ` or a shell's `(venv) user@host dir % `.
  /(?:\(\S+\) )?(?:\S+@\S+ \S+ ?|\[[^\]]*\] ?|\S*?)[>❯›»$#%]/u,
  // Any other label before a colon asks for one particular thing.
  /(?:you|user|human|me|in \[\d+\]|(?:(?:enter|type) )?(?:your |a )?(?:message|prompt|input)):/u,
  /\([\w-]+\)|\p{Extended_Pictographic}\uFE0F?/u,
];
/** Perhaps inside a box. */
const PROMPT = new RegExp(`^[\\s│┃|]*(?:${PROMPTS.map(({ source }) => source).join("|")})(?: |$)`, "iu");
/** Away from the cursor, only an arrow by itself is taken for a prompt. */
const BARE_PROMPT = /^[\s│┃|]*[>❯›»](?: |$)/u;
const FRAME = /^[\s│┃|]+|[\s│┃|]+$/gu;
const RULE = /^\s*[─━═╭╰┌└▀▄-]{2}[─━═╮╯┐┘▀▄-]{8}/u;

const MARKED_ROW = /^([\s│┃|]*)[>❯›»▶▸►➤➜→●◉] (?=\S)/u;
const NUMBERED_ROW = /^[^\p{L}\p{N}]*\d[.)] \S/u;
const TICKED_ROW = /^[\s│┃|]*(?:[◉○◯] |\([*•●x ]\) )\S/u;
const AGREES = /^[^\p{L}\p{N}]*\d[.)]\s+(yes|allow|approve|accept|trust|proceed)\b/iu;
const DECLINES = /^[^\p{L}\p{N}]*\d[.)]\s+(no|deny|reject|decline|cancel|exit|quit|don't|do not)\b/iu;
const KEY_CHOICE = /[([]\s*(?:\w{1,6}\s*[/,|]\s*)+[\w?]{1,6}\s*[)\]][\s:?>]*$|\(y\)es|\[y\]es/i;
const KEY_HINT =
  /(?:\b(?:enter|return|space)\b|[↵⏎])\W{0,3}(?:to )?(?:confirm|select|continue|submit|accept|choose|approve|proceed|toggle)|\b(?:press|hit) (?:any key|enter|return|y\b)(?! to send)|\bto (?:confirm|proceed)\W*$/i;
const BUTTONS = /(?:[[<] *\p{L}[\p{L} ]*[\]>] *){2}|^\W*(?:yes|ok|allow\b.*?) {2,}(?:no|cancel|deny|reject)\b/iu;
const QUESTION = /\?[\s:>]*$|\? \[[^\]]*\][\s:]*$|^(?:enter|type|choose|select)\b.*:$|\bpass(?:word|phrase)\b.*:$/i;
/** It asks for nothing in particular. */
const OFFER = /\banything else\b|\b(?:how|what) (?:else )?(?:can|may) I (?:help|do|assist)|\bwhat(?: i|')?s? next\b/i;
const KEYED_ROW = /^\s*[[(]\w[\])] \S/;
/** How far above its prompt a question can stand. */
const QUESTION_LINES = 3;

/** A marked row among numbered ones, or with another right above or below whose text starts in the same column. */
function hasMenu(lines: string[]): boolean {
  const numbered = lines.filter((line) => NUMBERED_ROW.test(line));
  if (numbered.length > 1 && numbered.some((line) => MARKED_ROW.test(line))) return true;
  return lines.some((line, index) => {
    const indent = MARKED_ROW.exec(line)?.[0].length;
    const isSibling = (other: string | undefined): boolean => other?.search(/[^\s│┃|]/u) === indent;
    return TICKED_ROW.test(line) || (indent !== undefined && [lines[index - 1], lines[index + 1]].some(isSibling));
  });
}

function asks(lines: string[]): boolean {
  const last = lines.findLast((line) => !RULE.test(line))?.replace(FRAME, "") ?? "";
  const footer = lines.slice(-FOOTER_LINES);
  const isYesOrNo = lines.some((line) => AGREES.test(line)) && footer.some((line) => DECLINES.test(line));
  const hasChoice = footer.some((line) => KEY_HINT.test(line) || BUTTONS.test(line));
  return isYesOrNo || hasChoice || hasMenu(lines) || KEY_CHOICE.test(last) || QUESTION.test(last);
}

/** Whether what a program said since its last prompt makes the next one the place for an answer. */
function leadsToAnswer(above: string[]): boolean {
  const said = lastLines(above.slice(above.findLastIndex((line) => PROMPT.test(line)) + 1), QUESTION_LINES);
  const last = said.at(-1) ?? "";
  const hasQuestion = said.some((line) => QUESTION.test(line) && !OFFER.test(line));
  return hasQuestion || KEY_CHOICE.test(last) || KEY_HINT.test(last) || KEYED_ROW.test(last);
}

/** The row on which the line with the cursor begins, which is an earlier one if that line has wrapped. */
function cursorLineStart({ lines, cursor, width }: Screen): number {
  let row = cursor.y;
  while (
    (lines[row - 1]?.length ?? 0) >= width - 1 &&
    !RULE.test(lines[row - 1] ?? "") &&
    !PROMPT.test(lines[row] ?? "")
  )
    row--;
  return row;
}

/** The rows of the input: from a prompt near the bottom, or else those of the cursor's line. */
function inputRows(screen: Screen): [first: number, last: number] | undefined {
  const { lines, cursor } = screen;
  const start = cursorLineStart(screen);
  if (cursor.isVisible && PROMPT.test(lines[start] ?? "")) return [start, cursor.y];
  const filled = lines.flatMap((line, row) => (line === "" ? [] : row));
  const prompt = filled.slice(-FOOTER_LINES - 3).findLast((row) => BARE_PROMPT.test(lines[row] ?? ""));
  if (prompt !== undefined) {
    // A program that only reads lines may have printed an arrow too. It draws no frame, and its cursor is on a new line.
    const frameEnd = lines.findIndex((line, row) => row > prompt && RULE.test(line));
    if (frameEnd > 0) return [prompt, frameEnd - 1];
    if (!cursor.isVisible || (lines[cursor.y] !== "" && lines[prompt]?.trim().length === 1)) return [prompt, prompt];
  }
  // On an empty line of a full-screen program, such as an editor, text would be no message.
  return cursor.isVisible && !screen.isAlternate ? [start, cursor.y] : undefined;
}

export function readAnyScreen(screen: Screen): Sight {
  const { lines, cells } = screen;
  const [first, last] = inputRows(screen) ?? [];
  const hasPrompt = first !== undefined && PROMPT.test(lines[first] ?? "");
  const typed = first === undefined ? undefined : cells.slice(first, (last ?? first) + 1);
  // A placeholder is dim, and an application that draws its own cursor puts that on the placeholder's first letter.
  const rows = typed?.map((row) => {
    const hasPlaceholder = row.some(({ isDim, character }) => isDim && /\p{L}/u.test(character));
    return textOf(
      row,
      ({ character, isDim, isInverse }) => !(hasPlaceholder && (isDim || isInverse) && !/[>❯›»]/u.test(character)),
    );
  });
  const input = rows
    ?.map((row, index) => (index === 0 ? row.replace(PROMPT, "") : row).replace(FRAME, ""))
    .join("\n")
    .trim();
  // What stands above an empty prompt is over, unless it is the question that this prompt is for.
  const isFresh = hasPrompt && input === "";
  const isAnswer = isFresh ? leadsToAnswer(lines.slice(0, first)) : !hasPrompt && input?.endsWith(":");
  const current = lastLines(isFresh ? lines.slice((first ?? 0) + 1) : lines, DIALOG_LINES);
  if (isAnswer || asks(current)) return { state: "asking" };
  return { state: input === undefined ? "unknown" : "idle", input, ...(isFresh && { hasPrompt }) };
}
