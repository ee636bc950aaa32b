import { openToChange } from "../../app/open.ts";
import { approve } from "../../app/operator/approve.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID... [--anyway]"],
  notes: [
    "ID is a whole task name, id, file name or six-digit sequence, and must fit a single handoff.",
    "It approves all of them or none, and refuses whoever has SWARMFORGE_ROLE set.",
  ],
  examples: ["swarmforge approve login search"],
  flags: { anyway: { type: "boolean", description: "Even if it carries commits of a rejected or cancelled task" } },
  operands: [1, Number.POSITIVE_INFINITY],
  offers: "tasks",
  run: async ({ flags, operands, caller }) => reply(flags, await approve(openToChange(caller), operands, flags.anyway)),
});
