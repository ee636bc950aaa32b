import type { Capture } from "../system/tmux.ts";

/** A character on the screen, and the SGR settings that it was drawn with. */
export interface Cell {
  character: string;
  isDim: boolean;
  isInverse: boolean;
  /** As its SGR parameters, such as "90" or "38;5;244". Absent for the terminal's own. */
  colour?: string;
}

export interface Screen extends Omit<Capture, "rows"> {
  /** Each row's text, without trailing spaces. */
  lines: string[];
  cells: Cell[][];
}

type Pen = Omit<Cell, "character">;
const PLAIN: Pen = { isDim: false, isInverse: false };

function restyled(pen: Pen, parameters: string): Pen {
  let next = pen;
  for (const [code = ""] of (parameters || "0").matchAll(/[345]8;(?:5;\d+|2;\d+;\d+;\d+)|[\d:]+/g)) {
    if (code === "0") next = PLAIN;
    else if (code === "2" || code === "22") next = { ...next, isDim: code === "2" };
    else if (code === "7" || code === "27") next = { ...next, isInverse: code === "7" };
    else if (/^(3[0-79]$|9[0-7]$|38[;:])/.test(code)) next = { ...next, colour: code === "39" ? undefined : code };
  }
  return next;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: colours, links and character sets are what it looks for
const PIECE = /\x1b\[([\d;:]*)m|\x1b\][^\x1b]*\x1b\\|[\x0e\x0f]|(.)/gu;

export function screenOf({ rows, ...rest }: Capture): Screen {
  // tmux writes only the changes, so a style carries over from one row to the next.
  let pen = PLAIN;
  const cells = rows.map((row) => {
    const drawn: Cell[] = [];
    for (const [, parameters, character] of row.matchAll(PIECE)) {
      if (parameters !== undefined) pen = restyled(pen, parameters);
      if (character !== undefined) drawn.push({ character: character === "\u00a0" ? " " : character, ...pen });
    }
    return drawn;
  });
  return { ...rest, cells, lines: cells.map((row) => textOf(row)) };
}

/** The text of these cells, with spaces for those that are not `kept`. */
export function textOf(cells: Cell[], kept: (cell: Cell) => boolean = () => true): string {
  return cells
    .map((cell) => (kept(cell) ? cell.character : " "))
    .join("")
    .trimEnd();
}

export function isBlank({ lines }: Pick<Screen, "lines">): boolean {
  return lines.every((line) => line === "");
}
