import { statePath } from "../project/layout.ts";
import { type BoardRow, type Card, cardsOf, parseBoard, renderBoard, rowOf } from "../protocol/cards.ts";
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

/** Each can be made twice with the same result. Cards are named by id. */
export type CardChange = { add: Card } | { edit: string; set: Partial<Card> } | { drop: string };

function changed(rows: BoardRow[], change: CardChange): BoardRow[] {
  if ("add" in change) return rows.some(({ card }) => card?.id === change.add.id) ? rows : [...rows, rowOf(change.add)];
  if ("drop" in change) return rows.filter(({ card }) => card?.id !== change.drop);
  return rows.map((row) => (row.card?.id === change.edit ? rowOf({ ...row.card, ...change.set }) : row));
}

/** One atomic write, under the lock that upstream's board script takes. */
export function changeCards(root: string, changes: CardChange[]): void {
  if (changes.length === 0) return;
  withRecordLock(statePath(root, "cardsLock"), () => {
    const rows = changes.reduce(changed, parseBoard(readBoardText(root) ?? ""));
    writeDurably(statePath(root, "cards"), renderBoard(rows));
  });
}
