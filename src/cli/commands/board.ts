import { requireRoot, rootOrCheckout } from "../../project/discovery.ts";
import { statePath } from "../../project/layout.ts";
import { loadProject, loadWritableProject } from "../../project/project.ts";
import type { Card } from "../../protocol/cards.ts";
import { DONE_LANE } from "../../protocol/cards.ts";
import { findRole } from "../../protocol/formats/roles-tsv.ts";
import {
  boardError,
  createCard,
  deleteCard,
  incrementAudit,
  moveCard,
  soleMaster,
} from "../../queue/board/edit-cards.ts";
import { brokenRowNotices, readBoardText, readCards } from "../../store/board.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import { didYouMean } from "../../text/spelling.ts";
import { quoted } from "../../text/wording.ts";
import { type CommonValues, command } from "../command.ts";
import { projectToChange, projectToRead } from "../context.ts";
import { type Reply, reply } from "../reply.ts";

interface Words {
  flags: CommonValues & { name?: string; lane?: string; text?: string; "task-id"?: string };
  operands: string[];
}

/** The board needs no roles, and upstream's script works before there are any. */
function boardRoot({ root }: CommonValues, load: (root: string) => unknown): string {
  const folder = root === undefined ? requireRoot(root) : rootOrCheckout(root);
  if (exists(statePath(folder, "roles"))) load(folder);
  return folder;
}

/** `lane` is where a changed card now is. */
type BoardReply = Reply & { lane?: string };

/** Upstream takes any lane, so a misspelt one is not refused. */
function laneNotices(flags: CommonValues, lane: string | undefined): string[] {
  const roles = lane === undefined ? undefined : bestEffort(() => projectToRead(flags).roles);
  const lanes = [...(roles ?? []).map(({ name }) => name), DONE_LANE];
  return roles && lane && !lanes.includes(lane)
    ? [`The lane ${quoted(lane)} is no role.${didYouMean(lane, lanes)}`]
    : [];
}

const changed = (card: Card | undefined): BoardReply => ({ text: () => [], json: () => ({ card }), lane: card?.lane });
const writable = (flags: CommonValues): string => boardRoot(flags, loadWritableProject);

async function archive(flags: CommonValues, lanes: (root: string) => string[]): Promise<Reply> {
  const project = projectToChange(flags);
  const roles = [...new Set(lanes(project.root))].flatMap((lane) => findRole(project.roles, lane) ?? []);
  await (await import("../../agents/tmux/panes.ts")).archivePanes(project, roles);
  return { text: () => [], json: () => ({ roles: roles.map(({ name }) => name) }) };
}

// A flag beats an operand, as it does upstream.
const SUBCOMMANDS: Record<string, (words: Words) => BoardReply | Promise<Reply>> = {
  create: ({ flags, operands: [name, lane] }) => {
    const wanted = { name: flags.name ?? name, lane: flags.lane ?? lane, text: flags.text, taskId: flags["task-id"] };
    const { card, notices } = createCard(writable(flags), wanted);
    return { ...changed(card), notices };
  },
  move: ({ flags, operands: [name, lane] }) =>
    changed(moveCard(writable(flags), flags.name ?? name, flags.lane ?? lane)),
  done: ({ flags, operands: [name] }) => changed(moveCard(writable(flags), flags.name ?? name, DONE_LANE)),
  delete: ({ flags, operands: [name] }) => changed(deleteCard(writable(flags), flags.name ?? name)),
  "increment-audit": ({ flags, operands: [id] }) => changed(incrementAudit(writable(flags), flags["task-id"] ?? id)),
  list: ({ flags }) => {
    const root = boardRoot(flags, loadProject);
    return {
      text: () => readBoardText(root) ?? "",
      json: () => ({ cards: readCards(root) ?? [] }),
      notices: brokenRowNotices(root),
    };
  },
  lanes: ({ flags }) => {
    const lanes = projectToRead(flags).roles.map(({ name }) => name);
    return { text: () => lanes, json: () => ({ lanes }) };
  },
  "master-lane": ({ flags }) => {
    const lane = soleMaster(projectToRead(flags)).name;
    return { text: () => [lane], json: () => ({ lane }) };
  },
  archive: ({ flags, operands: [operand] }) => {
    const role = flags.role ?? operand;
    if (!role) throw boardError("Missing role");
    return archive(flags, () => [role]);
  },
  "archive-all": ({ flags }) => archive(flags, (root) => (readCards(root) ?? []).map(({ lane }) => lane)),
};

export default command({
  usage: [
    "",
    "create NAME LANE [--text TEXT] [--task-id ID]",
    "move NAME LANE | done NAME | delete NAME",
    "increment-audit --task-id ID",
    "list | lanes | master-lane",
    "archive ROLE | archive-all",
  ],
  notes: ["Alone it draws the lanes. Changes print nothing. archive saves a pane's text."],
  examples: ["swarmforge board", "swarmforge board move login reviewer"],
  flags: {
    name: { type: "string", valueHint: "NAME", description: "The card" },
    lane: { type: "string", valueHint: "LANE", description: "A role, or done" },
    text: { type: "string", valueHint: "TEXT", description: "The card's text" },
    "task-id": { type: "string", valueHint: "ID", description: "The card's id" },
  },
  operands: [0, 3],
  words: Object.keys(SUBCOMMANDS),
  async run({ flags, operands: [name, ...operands] }) {
    if (name === undefined) return reply(flags, (await import("../views/board.ts")).boardView(projectToRead(flags)));
    const names = Object.keys(SUBCOMMANDS);
    const subcommand = names.includes(name) ? SUBCOMMANDS[name] : undefined;
    if (!subcommand)
      throw boardError(
        `Unknown subcommand ${quoted(name)}.${didYouMean(name, names)}\nUsage: swarmforge board [${names.join("|")}]`,
      );
    const result: BoardReply = await subcommand({ flags, operands });
    reply(flags, { ...result, notices: [...(result.notices ?? []), ...laneNotices(flags, result.lane)] });
  },
});
