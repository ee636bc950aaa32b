import { writeFileSync } from "node:fs";
import { basename } from "@std/path";
import { openToRead } from "../../app/open.ts";
import { readHistory, statsOf } from "../../report/stats.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { SINCE_FLAG, sinceOf } from "../values.ts";
import { statsLines } from "../views/stats.ts";

export default command({
  usage: ["[--since DURATION] [--html FILE]"],
  examples: ["swarmforge stats --html report.html"],
  flags: {
    ...SINCE_FLAG,
    html: { type: "string", valueHint: "FILE", description: "Also write one self-contained page, with a timeline" },
  },
  operands: [0, 0],
  async run({ flags, caller }) {
    const { project } = openToRead(caller);
    const history = readHistory(project, sinceOf(flags));
    const stats = statsOf(history);
    if (flags.html !== undefined) {
      writeFileSync(
        flags.html,
        (await import("../views/stats-page.ts")).statsPage(basename(project.root), stats, history),
      );
    }
    reply(flags, {
      text: () => statsLines(stats),
      json: () => stats,
      styled: true,
      notices: flags.html ? [`Wrote ${flags.html}.`] : [],
    });
  },
});
