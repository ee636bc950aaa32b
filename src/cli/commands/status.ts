import { openToRead } from "../../app/open.ts";
import { isStalled, readStatus } from "../../report/status/status.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { statusLines } from "../views/status.ts";
import { screenHeight } from "../views/terminal.ts";

export default command({
  usage: ["[--all] [--check|--watch] [--role NAME]"],
  notes: ["It fits one screen: what needs a person, then the workers, then the tasks. --role shows one role's part."],
  examples: ["swarmforge status --watch", "swarmforge status --check >/dev/null || echo stalled"],
  flags: {
    all: { type: "boolean", description: "Leave nothing out, however long it gets" },
    check: { type: "boolean", description: "Exit 1 if something needs a person" },
    watch: { type: "boolean", description: "Redraw on every change; with --json, one line for each" },
  },
  operands: [0, 0],
  async run({ flags, caller }) {
    if (flags.watch && flags.check) throw usageError("Give --check or --watch, not both.");
    // The last row is left for the shell's prompt.
    const height = (): number => (flags.all ? Number.POSITIVE_INFINITY : screenHeight() - 1);
    if (flags.watch) return (await import("../watch-status.ts")).watchStatus(flags, caller, height);
    const status = await readStatus(openToRead(caller), flags.role);
    reply(flags, { text: () => statusLines(status, height()), json: () => status, styled: true });
    return flags.check && isStalled(status) ? 1 : 0;
  },
});
