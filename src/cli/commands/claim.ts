import { claim } from "../../app/agent/claim.ts";
import { openAsWorker } from "../../app/open.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { forcedMode, MODE_FLAGS } from "../mode-flags.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[--task|--batch] [--wait [--timeout SECONDS]]"],
  notes: ["Prints TASK: or BATCH: and the work, or NO_TASK. Run again, it prints the same work."],
  examples: ["swarmforge claim", "swarmforge claim --wait --timeout 600"],
  flags: {
    ...MODE_FLAGS,
    wait: { type: "boolean", description: "Block until there is work" },
    timeout: { type: "string", valueHint: "SECONDS", description: "With --wait: print NO_TASK after this long" },
  },
  operands: [0, 0],
  run({ flags, caller }) {
    const mode = forcedMode(flags);
    if (flags.timeout !== undefined && !(flags.wait && /^\d*\.?\d+$/.test(flags.timeout))) {
      throw usageError("--timeout takes a number of seconds, and goes with --wait.");
    }
    const waitMs = flags.wait ? Number(flags.timeout ?? Number.POSITIVE_INFINITY) * 1000 : undefined;
    return claim(openAsWorker(caller), { mode, waitMs }, (answer) => reply(flags, answer));
  },
});
