import { statePath } from "../project/layout.ts";
import {
  type BoardRow,
  type Card,
  cardNameProblem,
  cardsOf,
  parseBoard,
  renderBoard,
  rowOf,
} from "../protocol/cards.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { withRecordLock } from "../system/fs/lock.ts";
import { MIB, readText } from "../system/fs/read.ts";

export function readBoardText(root: string): string | undefined {
  return readText(statePath(root, "cards"), 64 * MIB);
}

/** Undefined where the project has no board. */
export function readCards(root: string): Card[] | undefined {
  const text = readBoardText(root);
  return text === undefined ? undefined : cardsOf(parseBoard(text));
}

/** Undefined for a name that no card of ours can have, as it might lead out of the folder. */
export function cardTextPath(root: string, name: string): string | undefined {
  return cardNameProblem(name) ? undefined : `${statePath(root, "board")}/${name}.txt`;
}

/** Upstream's dashboard shows a card that has this file as rejected, and offers to delete it. */
export function rejectMarkerPath(root: string, name: string): string | undefined {
  const file = `reject-${name}`;
  return cardNameProblem(name) || Buffer.byteLength(file) > 255 ? undefined : `${statePath(root, "notify")}/${file}`;
}

export function readCardText(root: string, name: string): string | undefined {
  const path = cardTextPath(root, name);
  return path && readText(path);
}

/** Each can be made twice with the same result. Cards are named by id. */
export type CardChange = { add: Card } | { edit: string; set: Partial<Card> } | { drop: string };

function changed(rows: BoardRow[], changes: CardChange[]): BoardRow[] {
  const ids = new Set(cardsOf(rows).map(({ id }) => id));
  const added = changes.flatMap((change) => ("add" in change && !ids.has(change.add.id) ? rowOf(change.add) : []));
  const dropped = new Set(changes.flatMap((change) => ("drop" in change ? change.drop : [])));
  const edits = new Map<string, Partial<Card>>();
  for (const change of changes)
    if ("edit" in change) edits.set(change.edit, { ...edits.get(change.edit), ...change.set });
  return [...rows, ...added].flatMap((row) => {
    if (!row.card) return row;
    if (dropped.has(row.card.id)) return [];
    return edits.has(row.card.id) ? rowOf({ ...row.card, ...edits.get(row.card.id) }) : row;
  });
}

/** One atomic write, under the lock that upstream's board script takes. */
export function changeCards(root: string, changes: CardChange[]): void {
  if (changes.length === 0) return;
  withRecordLock(statePath(root, "cardsLock"), () => {
    const rows = changed(parseBoard(readBoardText(root) ?? ""), changes);
    writeDurably(statePath(root, "cards"), renderBoard(rows));
  });
}
