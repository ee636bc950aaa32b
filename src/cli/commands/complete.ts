import { complete } from "../../app/agent/complete.ts";
import { openAsWorker } from "../../app/open.ts";
import { command } from "../command.ts";
import { forcedMode, MODE_FLAGS } from "../mode-flags.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[--task|--batch]"],
  notes: ["Prints COMPLETED: and then the next work (basic profile), MAIL_WAITING (managed), or NO_TASK."],
  examples: ["swarmforge complete"],
  flags: MODE_FLAGS,
  operands: [0, 0],
  run({ flags, caller }) {
    const mode = forcedMode(flags);
    return complete(openAsWorker(caller), { mode }, (answer) => reply(flags, answer));
  },
});
