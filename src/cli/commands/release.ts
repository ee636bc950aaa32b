import { release } from "../../queue/admin/release.ts";
import { command } from "../command.ts";
import { actor } from "../context.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[--role NAME]"],
  notes: ["The work goes back to new/. The worktree is left as it is."],
  examples: ["swarmforge release --role coder"],
  flags: {},
  operands: [0, 0],
  run({ flags }) {
    const { project, role } = actor(flags);
    const released = release(project, role);
    reply(flags, { text: () => released.map((path) => `RELEASED: ${path}`), json: () => ({ released }) });
  },
});
