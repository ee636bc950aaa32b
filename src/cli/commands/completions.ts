import { openToRead } from "../../app/open.ts";
import type { Context } from "../../project/context.ts";
import { allTasks } from "../../queue/tasks/standings.ts";
import { readTasks } from "../../store/tasks.ts";
import { linesToText } from "../../text/lines.ts";
import { isOneOf } from "../../text/spelling.ts";
import type { Offers } from "../command.ts";
import { command, OFFERS } from "../command.ts";
import { completionLines } from "../completion-scripts.ts";
import { reply } from "../reply.ts";
import { SHELLS, shellNamed } from "../shells.ts";

function namesOf(offers: Offers, { project }: Context): string[] {
  if (offers !== "tasks") return project[offers].map(({ name }) => name);
  return allTasks(readTasks(project.root)).map(({ name }) => name);
}

export default command({
  usage: ["bash|zsh|fish", "roles|workers|tasks"],
  notes: ["The second form lists the names that the completions offer."],
  examples: ['eval "$(swarmforge completions bash)"', "swarmforge completions fish | source"],
  flags: {},
  operands: [1, 1],
  words: SHELLS,
  async run({ flags, operands: [name = ""], catalog, caller }) {
    if (isOneOf(OFFERS, name)) {
      const names = namesOf(name, openToRead(caller));
      return reply(flags, { text: () => names, json: () => ({ names }) });
    }
    const lines = await completionLines(shellNamed(name), catalog);
    reply(flags, { text: () => lines, json: () => ({ script: linesToText(lines) }) });
  },
});
