import { openToRead } from "../../app/open.ts";
import { promptFor } from "../../launch/prompt.ts";
import { actingWorker } from "../../project/acting-worker.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[--role NAME]"],
  notes: ["up gives each agent this text. Give it to an agent that you start yourself."],
  examples: ["swarmforge prompt --role coder"],
  flags: {},
  operands: [0, 0],
  run({ flags, caller }) {
    const { project } = openToRead(caller);
    const prompt = promptFor(project, actingWorker(project, caller));
    reply(flags, { text: () => prompt, json: () => ({ prompt }) });
  },
});
