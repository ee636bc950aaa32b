import { merge } from "../../app/agent/merge.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["SENDER COMMIT"],
  notes: ["After a conflict, resolve it, commit, and run this again."],
  examples: ["swarmforge merge coder 4908a1eee2"],
  flags: {},
  operands: [2, 2],
  run: async ({ flags, operands: [sender = "", commit = ""], caller }) =>
    reply(flags, await merge(caller, { sender, commit })),
});
