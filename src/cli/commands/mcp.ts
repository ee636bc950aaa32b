import { openToRead } from "../../app/open.ts";
import { serveMcp } from "../../mcp/server.ts";
import { toolsWith } from "../../mcp/tools.ts";
import { readStatus } from "../../report/status/status.ts";
import { command } from "../command.ts";
import { warn } from "../reply.ts";
import { statusLines } from "../views/status.ts";

/** A model has no screen, but pays for each line. */
const STATUS_LINES = 60;

export default command({
  usage: ["[--role NAME]"],
  notes: [
    "Its tools are claim, merge, submit, return, complete and status. An agent's CLI starts it, in the worker's worktree.",
  ],
  examples: ["claude mcp add swarmforge -- swarmforge mcp"],
  flags: {},
  operands: [0, 0],
  run({ caller }) {
    const tools = toolsWith(async (asking) => {
      const status = await readStatus(openToRead(asking));
      return { text: () => statusLines(status, STATUS_LINES), json: () => status };
    });
    return serveMcp(tools, caller, process.stdin, process.stdout, warn);
  },
});
