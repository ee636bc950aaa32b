import { screenOf } from "../../src/agents/screen.ts";

/** A screen from its text, in which ▮ stands for a visible cursor, and «» enclose dim text. Escape sequences work too. */
export function screenFrom(text, { width = 80, isAlternate = false, title = "" } = {}) {
  const rows = text.replaceAll("«", "\x1b[2m").replaceAll("»", "\x1b[22m").split("\n");
  const y = rows.findIndex((row) => row.includes("▮"));
  const x = Bun.stripANSI(rows[y] ?? "").indexOf("▮");
  const cursor = y < 0 ? { x: 0, y: rows.length - 1, isVisible: false } : { x, y, isVisible: true };
  return screenOf({ rows: rows.map((row) => row.replace("▮", "")), width, cursor, isAlternate, title, position: "" });
}
