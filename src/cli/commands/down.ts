import { openToChange } from "../../app/open.ts";
import { down } from "../../launch/down.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[WORKER...]", "--remove"],
  notes: ["Alone it ends all that up started, the daemon too. Mail, commits and edits stay."],
  examples: ["swarmforge down", "swarmforge down coder"],
  flags: {
    remove: { type: "boolean", description: "Also remove worktrees, branches and state, unless work would be lost" },
  },
  operands: [0, Number.POSITIVE_INFINITY],
  offers: "workers",
  async run({ flags, operands, caller }) {
    if (flags.remove && operands.length > 0)
      throw usageError("--remove is for the whole project, and takes no worker.");
    const result = await down(openToChange(caller), operands, flags.remove ?? false);
    const lines = [
      ...(result.ended.length > 0 ? [`Ended the agents of ${result.ended.join(", ")}.`] : []),
      ...(result.daemon_stopped ? ["Stopped the daemon."] : []),
      ...result.removed.map((name) => `Removed ${name}`),
    ];
    reply(flags, {
      text: () => lines,
      json: () => result,
      notices: lines.length > 0 ? [] : ["Nothing that up starts was running."],
    });
  },
});
