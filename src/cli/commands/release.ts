import { openToChange } from "../../app/open.ts";
import { release } from "../../app/operator/release.ts";
import { actingWorker } from "../../project/acting-worker.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[--role NAME]"],
  notes: ["The work goes back to new/. The worktree is left as it is."],
  examples: ["swarmforge release --role coder"],
  flags: {},
  operands: [0, 0],
  async run({ flags, caller }) {
    const context = openToChange(caller);
    reply(flags, await release({ ...context, worker: actingWorker(context.project, caller) }));
  },
});
