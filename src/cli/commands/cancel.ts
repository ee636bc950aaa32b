import { openToChange } from "../../app/open.ts";
import { cancel } from "../../app/operator/cancel.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["NAME [--message TEXT]"],
  notes: [
    "Its mail is taken back, and whoever works on it is told to stop and what to revert.",
    "It lists the branches that have the task's commits, and changes none of them.",
  ],
  examples: ['swarmforge cancel login --message "We use the provider\'s page instead."'],
  flags: { message: { type: "string", valueHint: "TEXT", description: "Why, for whoever works on it" } },
  operands: [1, 1],
  offers: "tasks",
  run: async ({ flags, operands: [name = ""], caller }) =>
    reply(flags, await cancel(openToChange(caller), name, flags.message)),
});
