import type { Context } from "../../project/context.ts";
import type { Caller } from "../../project/discovery.ts";
import { hasRoles, requireRoot, rootOrCheckout } from "../../project/discovery.ts";
import type { Project } from "../../project/project.ts";
import { loadProject, loadWritableProject } from "../../project/project.ts";
import type { Card } from "../../protocol/cards.ts";
import { brokenRowNotices, cardsOf, DONE_LANE, parseBoard } from "../../protocol/cards.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { NewCard } from "../../queue/board/edit-cards.ts";
import { createCard, deleteCard, incrementAudit, moveCard, refuseLiveNamesake } from "../../queue/board/edit-cards.ts";
import { readBoardText, readCards } from "../../store/board.ts";
import { withQueue } from "../../store/locks.ts";
import { didYouMean } from "../../text/spelling.ts";
import { quoted } from "../../text/wording.ts";
import type { Answer } from "../answer.ts";

/** The board needs no roles, and upstream's script works before there are any. */
function openBoard(caller: Caller, load: typeof loadProject): { root: string; project?: Project } {
  const root = caller.root === undefined ? requireRoot(caller) : rootOrCheckout(caller);
  return { root, project: hasRoles(root) ? load(root, caller.env) : undefined };
}

/** Upstream takes any lane, so a misspelt one is not refused. */
function laneNotices(project: Project | undefined, lane: string | undefined): string[] {
  if (!project || lane === undefined) return [];
  const lanes = [...project.roles.map(({ name }) => name), DONE_LANE];
  return lanes.includes(lane) ? [] : [`The lane ${quoted(lane)} is no role.${didYouMean(lane, lanes)}`];
}

export type CardEdit =
  | ({ do: "create" } & NewCard)
  | { do: "move"; name?: string; lane?: string }
  | { do: "delete"; name?: string }
  | { do: "increment-audit"; taskId?: string };

function applyEdit(root: string, edit: CardEdit): { card?: Card; notices?: string[] } {
  if (edit.do === "create") return createCard(root, edit);
  if (edit.do === "move") return { card: moveCard(root, edit.name, edit.lane) };
  return { card: edit.do === "delete" ? deleteCard(root, edit.name) : incrementAudit(root, edit.taskId) };
}

export async function editCard(caller: Caller, edit: CardEdit): Promise<Answer> {
  const { root, project } = openBoard(caller, loadWritableProject);
  const editing = (): ReturnType<typeof applyEdit> => {
    if (project && edit.do === "create") refuseLiveNamesake(project, edit.name);
    return applyEdit(root, edit);
  };
  const { card, notices = [] } = await withQueue(root, editing, caller);
  return { text: () => [], json: () => ({ card }), notices: [...notices, ...laneNotices(project, card?.lane)] };
}

export function listCards(caller: Caller): Answer {
  const { root } = openBoard(caller, loadProject);
  const text = readBoardText(root) ?? "";
  const rows = parseBoard(text);
  return { text: () => text, json: () => ({ cards: cardsOf(rows) }), notices: brokenRowNotices(rows) };
}

/** Saves the panes of these lanes' workers; without `lanes`, of every lane that has a card. */
export async function archiveLanes(context: Context, lanes?: string[]): Promise<Answer> {
  const { root, roles: all } = context.project;
  const wanted = lanes ?? (readCards(root) ?? []).map(({ lane }) => lane);
  const roles = [...new Set(wanted)].flatMap((lane) => findNamed(all, lane) ?? []);
  const workers = roles.flatMap((role) => role.workers);
  await (await import("../../agents/archive.ts")).archivePanes(context, workers);
  return { text: () => [], json: () => ({ roles: roles.map(({ name }) => name) }) };
}
