import { openToChange } from "../../app/open.ts";
import { reject } from "../../app/operator/reject.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID [--comment TEXT]"],
  notes: [
    "The sender is woken, and its next claim prints the work with your comment.",
    "The commit is kept on a branch under rejected/. No worktree is reset.",
  ],
  examples: ['swarmforge reject 000004 --comment "Cover the expired-token case."'],
  flags: { comment: { type: "string", valueHint: "TEXT", description: "What must change" } },
  operands: [1, 1],
  offers: "tasks",
  run: async ({ flags, operands: [id = ""], caller }) =>
    reply(flags, await reject(openToChange(caller), id, flags.comment ?? "")),
});
