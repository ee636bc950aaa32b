import { header } from "../../protocol/handoff.ts";
import { stemOf } from "../../protocol/names.ts";
import { parseInstant } from "../../protocol/time.ts";
import { heldMail } from "../../queue/approval/holds.ts";
import { duration } from "../../text/duration.ts";
import { command } from "../command.ts";
import { projectToRead } from "../context.ts";
import { reply } from "../reply.ts";

export default command({
  usage: [""],
  examples: ["swarmforge approvals"],
  flags: {},
  operands: [0, 0],
  run({ flags }) {
    const approvals = heldMail(projectToRead(flags)).map(({ name, path, handoff }) => {
      const [from, to, task, commit, created_at] = (["from", "to", "task", "commit", "created_at"] as const).map(
        (field) => header(handoff, field),
      );
      return {
        id: stemOf(name),
        path,
        from,
        to,
        task,
        commit,
        created_at,
        artifacts: header(handoff, "artifacts")?.split(",") ?? [],
      };
    });
    const entries = approvals.flatMap(({ id, from, to, task, commit, created_at, artifacts }) => {
      const age = duration(Math.max(0, Date.now() - (parseInstant(created_at) ?? Date.now())));
      const files =
        artifacts.slice(0, 10).join(", ") + (artifacts.length > 10 ? ` and ${artifacts.length - 10} more` : "");
      return [id, `  ${task}: ${from} to ${to}, commit ${commit}, held for ${age}`, ...(files ? [`  ${files}`] : [])];
    });
    const notices = [
      approvals.length > 0
        ? "Decide with: swarmforge approve ID, or swarmforge reject ID --comment TEXT"
        : "Nothing is held for approval.",
    ];
    reply(flags, { text: () => entries, json: () => ({ approvals }), notices: flags.json ? [] : notices });
  },
});
