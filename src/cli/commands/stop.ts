import { stopDaemon } from "../../launch/daemon/stop-daemon.ts";
import { rootOrCheckout } from "../../project/discovery.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[ROOT]"],
  notes: ["It stops ours or upstream's, after the delivery in hand, and never another process."],
  examples: ["swarmforge stop"],
  flags: {},
  operands: [0, 1],
  async run({ flags, operands: [given = flags.root], caller }) {
    const root = rootOrCheckout({ ...caller, root: given });
    const result = await stopDaemon(root);
    reply(flags, {
      text: () => [],
      json: () => result,
      notices: result.stopped ? [] : [`No daemon was running for ${root}.`],
    });
  },
});
