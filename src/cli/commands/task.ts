import { openToChange } from "../../app/open.ts";
import { task } from "../../app/operator/task.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["NAME [--text TEXT]"],
  examples: ['swarmforge task login --text "Let users sign in with a passkey."'],
  flags: { text: { type: "string", valueHint: "TEXT", description: "What is to be done; by default the name" } },
  operands: [1, 1],
  run: async ({ flags, operands: [name = ""], caller }) =>
    reply(flags, await task(openToChange(caller), name, flags.text)),
});
