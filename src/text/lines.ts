export interface Line {
  number: number;
  text: string;
}

/** Lines that are not blank, numbered from 1, without a BOM or line ends of any kind. */
export function filledLines(text: string): Line[] {
  const lines = text
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n")
    .split("\n");
  return lines.map((line, index) => ({ number: index + 1, text: line })).filter((line) => line.text.trim() !== "");
}

/** The last `count` lines that are not blank. */
export function lastLines(lines: string[], count: number): string[] {
  return lines.filter((line) => line.trim() !== "").slice(-count);
}

export function withFinalNewline(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

/** Text as an editor or a pipe may give it, without a BOM, carriage returns, or blank lines around it. */
export function tidied(text: string): string {
  return text
    .replace(/^\ufeff/, "")
    .replaceAll("\r\n", "\n")
    .replace(/^\s*\n/, "")
    .trimEnd();
}

export function linesToText(lines: string | string[]): string {
  return typeof lines === "string" ? lines : lines.map((line) => `${line}\n`).join("");
}

/** A table row's cells, trimmed, and unquoted where a spreadsheet quoted them. */
export function tabbedCells(line: string): string[] {
  const cells = line.split("\t");
  // `status` reads a whole board, and nearly every row is as we wrote it.
  if (!/[^\S\t]|"/.test(line)) return cells;
  return cells.map((cell) => {
    const inner = cell.includes('"') ? /^"((?:[^"]|"")*)"$/.exec(cell.trim())?.[1] : undefined;
    return (inner?.replaceAll('""', '"') ?? cell).trim();
  });
}
