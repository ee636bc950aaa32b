import { lastLines } from "../../text/lines.ts";
import type { Sight } from "../adapter.ts";
import type { Cell, Screen } from "../screen.ts";
import { textOf } from "../screen.ts";
import { BUSY_FOOTER, DIALOG_HINT, MENU_TITLE, PLACEHOLDER } from "./marks.ts";
import { readMiniScreen } from "./read-mini-screen.ts";

/** The input, a dialog in its place, and each message and error are blocks with this down their left side. */
const EDGE = "┃";
/** From the edge to a block's text. */
const INDENT = 3;

interface Block {
  /** Its first row, the row after its last, and the column of its edge. */
  top: number;
  end: number;
  edge: number;
}

function blockEndingAt({ lines, cells }: Screen, last: number): Block | undefined {
  const edge = lines[last]?.search(/\S/) ?? -1;
  if (cells[last]?.[edge]?.character !== EDGE) return undefined;
  const top = cells.findLastIndex((row, y) => y < last && row[edge]?.character !== EDGE) + 1;
  return { top, end: last + 1, edge };
}

/** A turn ends with a line that names its agent. An error stands just above that, all in the colour of its details. */
function hasFailed(screen: Screen, input: Block, width: number): boolean {
  const cells = screen.cells.slice(0, input.top).map((row) => row.slice(0, width));
  const lines = cells.map((row) => textOf(row));
  const summary = lines.findLastIndex((line) => line !== "");
  const block = lines[summary]?.trimStart().startsWith("▣") && blockEndingAt({ ...screen, lines, cells }, summary - 2);
  if (!block) return false;
  const muted = cells[summary]?.find(({ character }) => character === "·")?.colour;
  const isText = ({ character }: Cell): boolean => character !== " " && character !== EDGE;
  const text = cells.slice(block.top, block.end).flatMap((row) => row.filter(isText));
  return muted !== undefined && text.length > 0 && text.every(({ colour }) => colour === muted);
}

export function readOpenCodeScreen(screen: Screen): Sight {
  const { lines, cells, cursor } = screen;
  const hasMenu = lines.some((line) => MENU_TITLE.test(line));
  const block = blockEndingAt(
    screen,
    lines.findLastIndex((line) => line.trimStart().startsWith(EDGE)),
  );
  if (!block) return readMiniScreen(screen);

  // A wide pane has a sidebar to the right of where the input's underline ends.
  const width = (lines[block.end] ?? "").lastIndexOf("▀") + 1 || screen.width;
  const rows = cells.slice(block.top, block.end).map((row) => textOf(row.slice(block.edge + 1, width)).trim());
  // The input is a blank row, the text, a blank row, and its mode. A menu of completions may stand on top.
  const [first, gap] = [rows.indexOf("") + 1, rows.lastIndexOf("")];
  const mode = rows.slice(gap + 1).join(" ");
  if (gap <= first || !/ · |^Shell\b/.test(mode) || mode.includes("No provider selected"))
    return { state: hasMenu || lastLines(rows, 6).some((row) => DIALOG_HINT.test(row)) ? "asking" : "unknown" };

  const text = rows.slice(first, gap).join("\n").trim();
  const hasCursor = cursor.isVisible && cursor.y >= block.top + first && cursor.y < block.top + gap;
  const isAtStart = hasCursor && cursor.y === block.top + first && cursor.x === block.edge + INDENT;
  const isEmpty = isAtStart && (text === "" || PLACEHOLDER.test(text));
  if (hasMenu && !isEmpty) return { state: "asking" };
  const isBusy = lines.slice(block.end).some((line) => BUSY_FOOTER.test(line));
  if (!hasCursor) return { state: isBusy ? "busy" : "unknown" };
  const state = isBusy ? "busy" : hasFailed(screen, block, width) ? "limited" : "idle";
  const takesMessage = first === 1 && mode.includes(" · ");
  // Spaces alone show only in where the cursor is.
  return { state, input: takesMessage ? (isEmpty ? "" : text || " ") : undefined };
}
