import { cardFor } from "../../protocol/cards.ts";
import { readCards } from "../../store/board.ts";
import type { Step } from "../../store/journal/steps.ts";

/** Counts one more audit on the task's card, if it has one. */
export function auditCountStep(root: string, taskKey: string | undefined, task?: string): Step[] {
  const card = cardFor(readCards(root) ?? [], taskKey, task);
  return card ? [{ do: "cards", changes: [{ edit: card.id, set: { audits: card.audits + 1 } }] }] : [];
}
