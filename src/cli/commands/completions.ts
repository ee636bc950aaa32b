import { linesToText } from "../../text/lines.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { completionLines, SHELLS, shellNamed } from "../shells.ts";

export default command({
  usage: ["bash|zsh|fish"],
  examples: ['eval "$(swarmforge completions bash)"', "swarmforge completions fish | source"],
  flags: {},
  operands: [1, 1],
  words: SHELLS,
  async run({ flags, operands: [name = ""], catalog }) {
    const lines = await completionLines(shellNamed(name), catalog);
    reply(flags, { text: () => lines, json: () => ({ script: linesToText(lines) }) });
  },
});
