import { isatty } from "node:tty";
import { resolve } from "@std/path";
import { join } from "../../relay/machine/join.ts";
import { usageError } from "../../system/failure.ts";
import { STDIN } from "../../system/stdio.ts";
import { shellWord } from "../../text/wording.ts";
import { command } from "../command.ts";
import { reply, warn } from "../reply.ts";
import { textFrom } from "../values.ts";

export default command({
  usage: ["DIR < TOKEN"],
  notes: [
    "The token is what swarmforge hub invite printed at home. It is read from standard input, to keep it out of your history.",
    "DIR becomes a clone, if it is none yet, with this machine's workers' worktrees. It is safe to run again.",
  ],
  examples: ["swarmforge join project < token && cd project && swarmforge up"],
  flags: {},
  operands: [1, 1],
  async run({ flags, operands: [folder = ""], caller }) {
    if (folder === "" || /^swarmforge\d+\./.test(folder))
      throw usageError("Name a folder, and give the token on standard input: swarmforge join DIR < FILE");
    if (isatty(STDIN)) warn("Paste the token, then press Return and Ctrl-D.");
    const { project, notices } = await join(resolve(caller.folder, folder), caller.env, textFrom("-", caller));
    const machine = project.placement.joined?.name;
    const workers = project.workers.map(({ name, worktree }) => ({ name, worktree }));
    const width = Math.max(...workers.map(({ name }) => name.length));
    reply(flags, {
      text: () => [
        ...workers.map(({ name, worktree }) => `${name.padEnd(width)}  ${worktree}`),
        `Joined as ${machine}. To start the agents and the daemon, run: swarmforge up --root ${shellWord(project.root)}`,
      ],
      json: () => ({ root: project.root, machine, workers }),
      notices,
    });
  },
});
