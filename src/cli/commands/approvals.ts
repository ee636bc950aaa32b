import { openToRead } from "../../app/open.ts";
import { approvals } from "../../app/operator/approvals.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[--diff]"],
  examples: ["swarmforge approvals --diff"],
  flags: { diff: { type: "boolean", description: "Show what each one changes" } },
  operands: [0, 0],
  run({ flags, caller }) {
    const answer = approvals(openToRead(caller), flags.diff);
    reply(flags, flags.json ? { ...answer, notices: [] } : answer);
  },
});
