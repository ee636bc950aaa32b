import { approve } from "../../queue/approval/holds.ts";
import { daemonNotice } from "../../queue/send/send.ts";
import { command } from "../command.ts";
import { projectToChange } from "../context.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID"],
  notes: ["ID is a task, an id or a file name, or any part of one that fits a single handoff."],
  examples: ["swarmforge approve 000004"],
  flags: {},
  operands: [1, 1],
  async run({ flags, operands: [id = ""] }) {
    const project = projectToChange(flags);
    const path = approve(project, id);
    reply(flags, {
      text: () => [`APPROVED: ${path}`],
      json: () => ({ approved: path }),
      notices: await daemonNotice(project.root),
    });
  },
});
