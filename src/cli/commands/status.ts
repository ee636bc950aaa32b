import { readStatus } from "../../report/status/status.ts";
import { command } from "../command.ts";
import { projectToRead } from "../context.ts";
import { reply } from "../reply.ts";
import { statusLines } from "../views/status.ts";

export default command({
  usage: ["[--watch]"],
  examples: ["swarmforge status --watch"],
  flags: { watch: { type: "boolean", description: "Redraw on every change; with --json, one line for each" } },
  operands: [0, 0],
  async run({ flags }) {
    if (flags.watch) return (await import("../watch-status.ts")).watchStatus(flags);
    const status = await readStatus(projectToRead(flags));
    reply(flags, { text: () => statusLines(status), json: () => status, styled: true });
  },
});
