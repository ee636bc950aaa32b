import { linesToText } from "../../text/lines.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { aliasLines, SHELLS, shellNamed } from "../shells.ts";

export default command({
  usage: ["[bash|zsh|fish]"],
  notes: ["Aliases serve a person's shell. Agents' shells are not interactive, and need shims."],
  examples: ['eval "$(swarmforge aliases bash)"', "swarmforge aliases fish | source"],
  flags: {},
  operands: [0, 1],
  words: SHELLS,
  run({ flags, operands: [name = process.env.SHELL?.endsWith("/fish") ? "fish" : "bash"] }) {
    const lines = aliasLines(shellNamed(name));
    reply(flags, { text: () => lines, json: () => ({ script: linesToText(lines) }) });
  },
});
