import { filledLines, tabbedCells } from "../text/lines.ts";
import { characterCount, hasControlCharacter, quoted } from "../text/wording.ts";
import { TEXT_LIMIT } from "./fields.ts";
import { microStamp } from "./time.ts";

export const DONE_LANE = "done";

/** One row of the board's tasks.tsv. */
export interface Card {
  name: string;
  lane: string;
  created: string;
  updated: string;
  id: string;
  audits: number;
}

/** A row keeps its text until its card changes, and for good if it is too broken to have one. */
export interface BoardRow {
  line?: number;
  text: string;
  card?: Card;
  /** A row of column titles has no card either, but is not broken. */
  isBroken?: boolean;
}

export function parseBoard(text: string): BoardRow[] {
  return filledLines(text).map(({ number: line, text: row }) => {
    const [name, lane, created = "", updated = "", id, audits = ""] = tabbedCells(row);
    if (!name || !lane) return { line, text: row, isBroken: true };
    if (lane.length === 4 && /^lane$/i.test(lane) && /^name$/i.test(name)) return { line, text: row };
    const card = { name, lane, created, updated, id: id || name, audits: /^\d+$/.test(audits) ? Number(audits) : 0 };
    return { line, text: row, card };
  });
}

export function cardsOf(rows: BoardRow[]): Card[] {
  return rows.map((row) => row.card).filter((card) => card !== undefined);
}

export function brokenRowNotices(rows: BoardRow[]): string[] {
  const first = rows.find(({ isBroken }) => isBroken);
  return first ? [`Line ${first.line} of tasks.tsv is no card, as it has no name and lane separated by a tab.`] : [];
}

export function rowOf(card: Card): BoardRow {
  return { text: [card.name, card.lane, card.created, card.updated, card.id, card.audits].join("\t"), card };
}

export function renderBoard(rows: BoardRow[]): string {
  return rows.map((row) => `${row.text}\n`).join("");
}

export function cardNamed(cards: Card[], name: string | undefined): Card | undefined {
  const wanted = name?.trim().toLowerCase();
  return cards.find((card) => card.name.toLowerCase() === wanted);
}

/** The card whose id or name is the task key, else the one named like the task. */
export function cardFor(cards: Card[], key: string | undefined, task?: string): Card | undefined {
  return cards.find((card) => card.id === key || card.name === key) ?? cardNamed(cards, task);
}

export function newTaskId(name: string, at: number): string {
  const slug = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  return `${microStamp(at)}-${slug || "task"}`;
}

/** A card's name is a file name, a table cell and a header value. */
export function cardNameProblem(name: string): string | undefined {
  if (name === "") return "Missing task name";
  if (hasControlCharacter(name) || name.includes("/") || name === "." || name === ".." || /^".*"$/.test(name)) {
    return `Task name ${quoted(name)} cannot be '.' or '..', stand in quotes, or hold '/', a tab or a line break. Choose another.`;
  }
  const tooLong = characterCount(name) > TEXT_LIMIT || Buffer.byteLength(name) > 250;
  return tooLong
    ? `Task name ${quoted(name)} is longer than ${TEXT_LIMIT} characters or 250 bytes. Shorten it.`
    : undefined;
}
