// Laying out text for people. Users' text goes through `fit` or `wrap`, which make it inert, before it is painted.
import { isatty } from "node:tty";
import stringWidth from "string-width";
import { STDOUT } from "../../system/stdio.ts";
import { oneLine } from "../../text/wording.ts";

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Style = keyof typeof STYLES;

export const onTerminal: boolean = isatty(STDOUT);
const colourful = onTerminal && !process.env.NO_COLOR && process.env.TERM !== "dumb";

export function paint(style: Style | undefined, text: string): string {
  return colourful && style && text !== "" ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

export const unpainted = (text: string): string => text.replaceAll("\x1b", "\0").replace(/\0\[\d+m/g, "");

export function screenHeight(): number {
  return Math.max((onTerminal && process.stdout.rows) || Number(process.env.LINES) || 24, 2);
}

export function screenWidth(): number {
  const columns = (onTerminal && process.stdout.columns) || Number(process.env.COLUMNS) || 80;
  return Math.min(Math.max(columns, 30), 160);
}

export function widthOf(text: string): number {
  return /^[ -~·→…█░│─]*$/.test(text) ? text.length : stringWidth(text);
}

/** The longest start of `text` that takes at most `width` columns, never splitting a character. */
function head(text: string, width: number): string {
  if (/^[ -~]*$/.test(text)) return text.slice(0, width);
  let kept = "";
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    if (widthOf(kept + segment) > width) break;
    kept += segment;
  }
  return kept;
}

export function clip(text: string, width: number): string {
  const line = oneLine(text);
  return widthOf(line) <= width ? line : `${head(line, width - 1)}…`;
}

/** Exactly `width` columns. */
export function fit(text: string, width: number, align: "left" | "right" = "left"): string {
  const clipped = clip(text, width);
  const padding = " ".repeat(Math.max(0, width - widthOf(clipped)));
  return align === "left" ? clipped + padding : padding + clipped;
}

/** Breaks at spaces. A word that is too long, such as a path, stays whole so that it can be copied, unless it is wide text. */
export function wrap(text: string, first: string, rest: string = " ".repeat(widthOf(first))): string[] {
  const room = screenWidth() - widthOf(rest);
  const lines: string[] = [];
  let line = "";
  for (let word of oneLine(text).split(" ")) {
    if (line !== "" && widthOf(`${line} ${word}`) > room) {
      lines.push(line);
      line = "";
    }
    while (line === "" && widthOf(word) > Math.max(room, word.length)) {
      lines.push(head(word, room));
      word = word.slice(lines.at(-1)?.length);
    }
    line = line === "" ? word : `${line} ${word}`;
  }
  return [...lines, line].map((content, index) => (index === 0 ? first : rest) + content);
}

/** Remedies, one to a line. A command is broken only with a backslash, so that it can be pasted whole. */
export function remedyLines(fix: string): string[] {
  const lines = fix.split("\n").flatMap((remedy) => {
    const start = /(?<=^|: )(swarmforge|tmux) /.exec(remedy)?.index;
    if (start === undefined || widthOf(remedy) + 4 <= screenWidth()) return wrap(remedy, "  → ");
    const [words, lead] = [remedy.slice(start), start > 0 ? "    " : "  → "];
    // Inside quotes a backslash would become part of the name.
    const command = words.includes("'") ? [lead + oneLine(words)] : wrap(words, lead, "      ");
    const continued = command.map((line, index) => (index < command.length - 1 ? `${line} \\` : line));
    return [...(start > 0 ? wrap(remedy.slice(0, start - 1), "  → ") : []), ...continued];
  });
  return lines.map((line) => paint("cyan", line));
}

export interface Column {
  title: string;
  align?: "right";
  /** It gives way when the table is too wide. */
  elastic?: true;
  /** It is left out where the others would be squeezed too hard. */
  spare?: true;
}

export type Cell = string | [text: string, style: Style | undefined];

export function table(columns: Column[], rows: Cell[][]): string[] {
  const textOf = (cell: Cell | undefined): string => (typeof cell === "string" ? cell : (cell?.[0] ?? ""));
  const widths = columns.map(({ title }, index) =>
    rows.reduce((most, row) => Math.max(most, widthOf(oneLine(textOf(row[index]).slice(0, 200)))), title.length),
  );
  const least = widths.reduce(
    (sum, width, index) => sum + (columns[index]?.elastic ? Math.min(width, 12) : width) + 2,
    -2,
  );
  const spare = least > screenWidth() ? columns.findLastIndex((column) => column.spare) : -1;
  if (spare >= 0)
    return table(
      columns.toSpliced(spare, 1),
      rows.map((row) => row.toSpliced(spare, 1)),
    );
  for (let excess = widths.reduce((sum, width) => sum + width + 2, -2) - screenWidth(); excess > 0; excess--) {
    const elastic = widths.map((width, index) => (columns[index]?.elastic ? width : 0));
    const widest = Math.max(...elastic);
    if (widest <= 4) break;
    widths[elastic.indexOf(widest)] = widest - 1;
  }
  const line = (row: Cell[]): string => {
    const filled = row.slice(0, row.findLastIndex((cell) => textOf(cell) !== "") + 1);
    const cells = filled.map((cell, index) => {
      const text = fit(textOf(cell), widths[index] ?? 0, columns[index]?.align);
      return paint(typeof cell === "string" ? undefined : cell[1], index === filled.length - 1 ? text.trimEnd() : text);
    });
    return cells.join("  ");
  };
  return [line(columns.map(({ title }) => [title, "dim"])), ...rows.map(line)];
}
