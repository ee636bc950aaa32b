import { openToRead } from "../../app/open.ts";
import { attach } from "../../launch/attach.ts";
import { command } from "../command.ts";

export default command({
  usage: ["[WORKER]"],
  notes: ["Alone it opens an agent that is waiting for an answer, or else the first. To leave, press Ctrl-B, then D."],
  examples: ["swarmforge attach coder"],
  flags: {},
  operands: [0, 1],
  offers: "workers",
  run: ({ flags, operands: [name = flags.role], caller }) => attach(openToRead(caller), name),
});
