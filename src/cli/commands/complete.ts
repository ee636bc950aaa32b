import { complete } from "../../queue/work/complete-work.ts";
import { attend } from "../../store/locks.ts";
import { afterCompletion, insteadOfCompletion } from "../after-completion.ts";
import { forcedMode, MODE_FLAGS, tellAgent } from "../agent-output.ts";
import { command } from "../command.ts";
import { actor } from "../context.ts";

export default command({
  usage: ["[--task|--batch]"],
  notes: ["Prints COMPLETED: and then the next work (basic profile), MAIL_WAITING (managed), or NO_TASK."],
  examples: ["swarmforge complete"],
  flags: MODE_FLAGS,
  operands: [0, 0],
  async run({ flags }) {
    const forced = forcedMode(flags);
    const { project, role } = actor(flags);
    attend(project.root, role);
    const completion = complete(project, role, forced);
    const sections = completion
      ? await afterCompletion(project, role, completion, forced)
      : [await insteadOfCompletion(project, role, forced)];
    tellAgent(flags, role, sections);
  },
});
