import { reject } from "../../queue/approval/reject.ts";
import { command } from "../command.ts";
import { projectToChange } from "../context.ts";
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
  async run({ flags, operands: [id = ""] }) {
    const rejection = await reject(projectToChange(flags), id, flags.comment ?? "");
    const { archived, restored, branch, role } = rejection;
    reply(flags, {
      text: () => [
        `REJECTED: ${archived}`,
        ...restored.map((path) => `RESTORED: ${path}`),
        ...(branch ? [`BRANCH: ${branch}`] : []),
      ],
      json: () => rejection,
      notices: role ? [] : ["Its sender is no role, so nobody was told."],
    });
  },
});
