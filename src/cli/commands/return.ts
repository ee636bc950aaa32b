import { returnTask } from "../../app/agent/return.ts";
import { openAsWorker } from "../../app/open.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { MESSAGE_FILE_FLAG, messageOf } from "../values.ts";

export default command({
  usage: ["[--to ROLE] [--task NAME] --message TEXT"],
  notes: ["It sends HEAD along, and completes that task. The rest of a batch stays with you."],
  examples: ['swarmforge return --message "An expired token is accepted."'],
  flags: {
    to: {
      type: "string",
      valueHint: "ROLE",
      offers: "roles",
      description: "An earlier role; by default the one before you",
    },
    task: { type: "string", valueHint: "NAME", offers: "tasks", description: "Which task, if you hold several" },
    message: { type: "string", valueHint: "TEXT", description: "What must be mended, in up to 1 MiB" },
    ...MESSAGE_FILE_FLAG,
  },
  operands: [0, 0],
  run({ flags, caller }) {
    const message = messageOf(flags, caller);
    if (message === undefined) throw usageError("Say what must be mended, with --message TEXT or --message-file FILE.");
    return returnTask(openAsWorker(caller), { message, to: flags.to, task: flags.task }, (answer) =>
      reply(flags, answer),
    );
  },
});
