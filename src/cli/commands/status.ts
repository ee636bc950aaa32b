import { openToRead } from "../../app/open.ts";
import { readStatus } from "../../report/status/status.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { statusLines } from "../views/status.ts";

export default command({
  usage: ["[--watch]"],
  examples: ["swarmforge status --watch"],
  flags: { watch: { type: "boolean", description: "Redraw on every change; with --json, one line for each" } },
  operands: [0, 0],
  async run({ flags, caller }) {
    if (flags.watch) return (await import("../watch-status.ts")).watchStatus(flags, caller);
    const status = await readStatus(openToRead(caller));
    reply(flags, { text: () => statusLines(status), json: () => status, styled: true });
  },
});
