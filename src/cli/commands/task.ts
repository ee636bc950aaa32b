import { openToChange } from "../../app/open.ts";
import { task } from "../../app/operator/task.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { textFrom } from "../values.ts";

export default command({
  usage: ["NAME [--text TEXT|-] [--file FILE] [--priority P] [--after OTHER]..."],
  examples: [
    'swarmforge task login --text "Let users sign in with a passkey."',
    "swarmforge task logout --file logout.md --after login",
  ],
  flags: {
    text: {
      type: "string",
      valueHint: "TEXT",
      description: "What is to be done, or - for standard input; by default the name",
    },
    file: { type: "string", valueHint: "FILE", description: "The text, from a file" },
    priority: { type: "string", valueHint: "P", description: "00 (first) to 99, high, normal or low; by default 50" },
    after: {
      type: "string",
      valueHint: "OTHER",
      repeats: true,
      offers: "tasks",
      description: "Send it only once this task is done and merged",
    },
  },
  operands: [1, 1],
  async run({ flags, operands: [name = ""], caller }) {
    if (flags.text !== undefined && flags.file !== undefined) throw usageError("Give --text or --file, not both.");
    const context = openToChange(caller);
    const source = flags.text === "-" ? "-" : flags.file;
    const text = source === undefined ? flags.text : textFrom(source, caller);
    reply(flags, await task(context, { name, text, priority: flags.priority, after: flags.after }));
  },
});
