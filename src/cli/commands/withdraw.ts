import { openToChange } from "../../app/open.ts";
import { withdraw } from "../../app/operator/withdraw.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID"],
  notes: ["It takes back queued, held, failed and unclaimed files, and keeps them for trace."],
  examples: ["swarmforge withdraw login"],
  flags: {},
  operands: [1, 1],
  offers: "tasks",
  run: async ({ flags, operands: [id = ""], caller }) => reply(flags, await withdraw(openToChange(caller), id)),
});
