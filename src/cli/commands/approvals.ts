import { openToRead } from "../../app/open.ts";
import { approvals } from "../../app/operator/approvals.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: [""],
  examples: ["swarmforge approvals"],
  flags: {},
  operands: [0, 0],
  run({ flags, caller }) {
    const answer = approvals(openToRead(caller));
    reply(flags, flags.json ? { ...answer, notices: [] } : answer);
  },
});
