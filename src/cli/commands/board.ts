import type { Answer } from "../../app/answer.ts";
import { openToChange, openToRead } from "../../app/open.ts";
import { archiveLanes, editCard, listCards } from "../../app/operator/board.ts";
import type { Caller } from "../../project/discovery.ts";
import { DONE_LANE } from "../../protocol/cards.ts";
import { boardError, soleMaster } from "../../queue/board/edit-cards.ts";
import { didYouMean } from "../../text/spelling.ts";
import { quoted } from "../../text/wording.ts";
import { type CommonValues, command } from "../command.ts";
import { reply } from "../reply.ts";

interface Words {
  flags: CommonValues & { name?: string; lane?: string; text?: string; "task-id"?: string };
  operands: string[];
  caller: Caller;
}

// A flag beats an operand, as it does upstream.
const SUBCOMMANDS: Record<string, (words: Words) => Answer | Promise<Answer>> = {
  create: ({ flags, operands: [name, lane], caller }) =>
    editCard(caller, {
      do: "create",
      name: flags.name ?? name,
      lane: flags.lane ?? lane,
      text: flags.text,
      taskId: flags["task-id"],
    }),
  move: ({ flags, operands: [name, lane], caller }) =>
    editCard(caller, { do: "move", name: flags.name ?? name, lane: flags.lane ?? lane }),
  done: ({ flags, operands: [name], caller }) =>
    editCard(caller, { do: "move", name: flags.name ?? name, lane: DONE_LANE }),
  delete: ({ flags, operands: [name], caller }) => editCard(caller, { do: "delete", name: flags.name ?? name }),
  "increment-audit": ({ flags, operands: [id], caller }) =>
    editCard(caller, { do: "increment-audit", taskId: flags["task-id"] ?? id }),
  list: ({ caller }) => listCards(caller),
  lanes: ({ caller }) => {
    const lanes = openToRead(caller).project.roles.map(({ name }) => name);
    return { text: () => lanes, json: () => ({ lanes }) };
  },
  "master-lane": ({ caller }) => {
    const lane = soleMaster(openToRead(caller).project).name;
    return { text: () => [lane], json: () => ({ lane }) };
  },
  archive: ({ flags, operands: [operand], caller }) => {
    const role = flags.role ?? operand;
    if (!role) throw boardError("Missing role");
    return archiveLanes(openToChange(caller), [role]);
  },
  "archive-all": ({ caller }) => archiveLanes(openToChange(caller)),
};

/** How many operands each takes. */
const OPERANDS: Record<string, number> = { create: 2, move: 2, done: 1, delete: 1, "increment-audit": 1, archive: 1 };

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
    lane: { type: "string", valueHint: "LANE", offers: "roles", description: "A role, or done" },
    text: { type: "string", valueHint: "TEXT", description: "The card's text" },
    "task-id": { type: "string", valueHint: "ID", description: "The card's id" },
  },
  operands: [0, 3],
  words: Object.keys(SUBCOMMANDS),
  offers: "tasks",
  async run({ flags, operands: [name, ...operands], caller }) {
    if (name === undefined)
      return reply(flags, (await import("../views/board.ts")).boardView(openToRead(caller).project));
    const names = Object.keys(SUBCOMMANDS);
    const subcommand = names.includes(name) ? SUBCOMMANDS[name] : undefined;
    if (!subcommand)
      throw boardError(
        `Unknown subcommand ${quoted(name)}.${didYouMean(name, names)}\nUsage: swarmforge board [${names.join("|")}]`,
      );
    const extra = operands[OPERANDS[name] ?? 0];
    if (extra !== undefined)
      throw boardError(`Unexpected argument ${quoted(extra)}. Nothing was changed; name one card at a time.`);
    reply(flags, await subcommand({ flags, operands, caller }));
  },
});
