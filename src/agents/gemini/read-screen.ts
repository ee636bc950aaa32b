import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import type { Screen } from "../screen.ts";
import { isBlank } from "../screen.ts";

/** `*` is the prompt of YOLO mode, `!` of the shell, and `(r:)` of a search of the history. */
const PROMPT = /^ ([>*!]|\(r:\))( |$)/;
const MESSAGE_PROMPT = /^ [>*]/;
const TEXT_COLUMN = 3;
/** The last two are vim's. Its normal mode takes a paste and a return like the others. */
const PLACEHOLDER = /^ . {3}(Type your message or @|Press 'Esc' for NORMAL mode|Press 'i' for INSERT mode)/;
/** A setting turns off the spinner, but not the timer. Nothing in the transcript touches the rule over the input. */
const WORKING = /^ [⠁-⣿] |\(esc to cancel, \d.*\n─|^ {2}Queued \(press/m;
const STATUS_ROWS = 10;
const WORKING_TITLE = /^[✦⏲] /;
const ASKING_TITLE = /^✋ /;
const BOX_END = /^ ?╰─/;
const MARKED_ROW = /^ ?│ +● +\d+\. /;
/** An answer, an error, a tool's box or a person's message. Notices come after these, and end no turn. */
const ENTRY = /^([✦✕╭]| > )/;
/** The banner, or the rest of an answer or a box. The input is drawn before them, and what it takes then races a resume. */
const LOADED = /Gemini CLI v\d|^( {2}\S|[│╰])/;
const FAILURE = "✕ [API Error";

/** A past message looks the same as the input, but only the input has the terminal's cursor, hidden as that is. */
function promptRow({ lines, cursor }: Screen): number | undefined {
  const row = lines.findLastIndex((line, index) => index <= cursor.y && !isWrapped(line));
  return cursor.x >= TEXT_COLUMN && PROMPT.test(lines[row] ?? "") ? row : undefined;
}

function isWrapped(line: string): boolean {
  return line.slice(0, TEXT_COLUMN).trim() === "";
}

function inputAt({ lines, cursor }: Screen, row: number): string | undefined {
  const [first = "", ...below] = lines.slice(row);
  if (!MESSAGE_PROMPT.test(first)) return undefined;
  if (PLACEHOLDER.test(first) && cursor.x === TEXT_COLUMN && cursor.y === row) return "";
  const end = below.findIndex((line) => !isWrapped(line));
  const wrapped = end < 0 ? below : below.slice(0, end);
  // Vim's mode pushes the footer's headings to the right, so that they too look wrapped.
  const count = Math.max(cursor.y - row, wrapped.findLastIndex((line) => /^ {3}\S/.test(line)) + 1);
  const text = [first, ...wrapped.slice(0, count)].map((line) => line.slice(TEXT_COLUMN)).join("\n");
  // Without a placeholder it is not empty, though it may hold only spaces. A slash opens the menu.
  return text.startsWith("/") ? undefined : text || " ";
}

export function readGeminiScreen(screen: Screen): Sight {
  const { lines, title } = screen;
  // The title may still be a former agent's.
  if (isBlank({ lines })) return { state: "starting" };
  const row = promptRow(screen);
  if (row === undefined) {
    // The title says "Working" in the quota dialog, and "Ready" in those that a person opens.
    const isDialog =
      ASKING_TITLE.test(title) ||
      lastLines(lines, 3).some((line) => BOX_END.test(line)) ||
      lastLines(lines, 16).some((line) => MARKED_ROW.test(line));
    return { state: isDialog ? "asking" : WORKING_TITLE.test(title) ? "busy" : "unknown" };
  }
  const above = lines.slice(0, row);
  // Beside a live input the title counts for nothing: after a resize it can go on naming a dialog that has closed.
  const isBusy = WORKING.test(above.slice(-STATUS_ROWS).join("\n"));
  const lastEntry = above.findLast((line) => ENTRY.test(line));
  const state = isBusy ? "busy" : lastEntry?.startsWith(FAILURE) ? "limited" : "idle";
  const mayBeLoading = state === "idle" && !lastEntry && !above.some((line) => LOADED.test(line));
  return { state, input: inputAt(screen, row), mayBeLoading };
}
