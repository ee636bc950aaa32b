import { openToChange } from "../../app/open.ts";
import { approve } from "../../app/operator/approve.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID"],
  notes: ["ID is a whole task name, id, file name or six-digit sequence, and must fit a single handoff."],
  examples: ["swarmforge approve 000004"],
  flags: {},
  operands: [1, 1],
  run: async ({ flags, operands: [id = ""], caller }) => reply(flags, await approve(openToChange(caller), id)),
});
