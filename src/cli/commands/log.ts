import { openToRead } from "../../app/open.ts";
import { roleNamed } from "../../project/acting-worker.ts";
import { readLog, tallyOf } from "../../report/log.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { SINCE_FLAG, sinceOf } from "../values.ts";
import { eventLine, tallyLine } from "../views/log.ts";

export default command({
  usage: ["[--since DURATION] [--follow] [--role NAME]"],
  notes: ["One line for each event, in UTC, and then a tally."],
  examples: ["swarmforge log --since 12h"],
  flags: {
    ...SINCE_FLAG,
    follow: { type: "boolean", description: "Go on as things happen, until Ctrl-C; with --json, one line for each" },
  },
  operands: [0, 0],
  async run({ flags, caller }) {
    const { project } = openToRead(caller);
    const [since, role] = [sinceOf(flags), flags.role && roleNamed(project, flags.role).name];
    if (flags.follow) return (await import("../follow-log.ts")).followLog(flags, caller, since, role);
    const events = readLog(project, since, role);
    const tally = tallyOf(events);
    reply(flags, {
      text: () => [...events.map((event) => eventLine(event, project)), tallyLine(tally)],
      json: () => ({ events, tally }),
      styled: true,
    });
  },
});
