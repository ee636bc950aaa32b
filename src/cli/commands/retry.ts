import { openToChange } from "../../app/open.ts";
import { retry } from "../../app/operator/retry.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID", "NAME", "--all"],
  notes: [
    "Failed mail is offered again, and a recipient that already has its copy gets no second one.",
    "A dropped task goes back to the role that dropped it. One that waits is sent now.",
  ],
  examples: ["swarmforge retry login", "swarmforge retry --all"],
  offers: "tasks",
  flags: { all: { type: "boolean", description: "Every failed handoff" } },
  operands: [0, 1],
  async run({ flags, operands: [id], caller }) {
    if ((id === undefined) !== Boolean(flags.all))
      throw usageError("Give an ID or --all. To list failed mail, run: swarmforge status");
    reply(flags, await retry(openToChange(caller), id));
  },
});
