import { claim } from "../../queue/work/claim-work.ts";
import { attend } from "../../store/locks.ts";
import { claimSection, forcedMode, MODE_FLAGS, tellAgent } from "../agent-output.ts";
import { command, usageError } from "../command.ts";
import { actor } from "../context.ts";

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
  async run({ flags }) {
    const forced = forcedMode(flags);
    if (flags.timeout !== undefined && !(flags.wait && /^\d*\.?\d+$/.test(flags.timeout))) {
      throw usageError("--timeout takes a number of seconds, and goes with --wait.");
    }
    const { project, role } = actor(flags);
    attend(project.root, role);
    const timeoutMs = Number(flags.timeout ?? Number.POSITIVE_INFINITY) * 1000;
    const result = flags.wait
      ? await (await import("../../queue/work/await-work.ts")).awaitClaim(project, role, forced, timeoutMs)
      : await claim(project, role, forced);
    tellAgent(flags, role, [claimSection(result)]);
  },
});
