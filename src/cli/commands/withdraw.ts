import { withdraw } from "../../queue/admin/withdraw.ts";
import { command } from "../command.ts";
import { projectToChange } from "../context.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID"],
  notes: ["It takes back queued, held, failed and unclaimed files, and keeps them for trace."],
  examples: ["swarmforge withdraw 000007_from_specifier"],
  flags: {},
  operands: [1, 1],
  run({ flags, operands: [id = ""] }) {
    const { withdrawn, claimedBy } = withdraw(projectToChange(flags), id);
    reply(flags, {
      text: () => withdrawn.map((path) => `WITHDRAWN: ${path}`),
      json: () => ({ withdrawn, claimed_by: claimedBy }),
      notices: [
        ...claimedBy.map((role) => `${role} has already claimed its copy, and keeps it.`),
        "Its sender is not told. If the work should go on, send it a note.",
      ],
    });
  },
});
