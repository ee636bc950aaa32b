import { openToRead } from "../../app/open.ts";
import { traceOf } from "../../report/trace/trace.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { traceLines } from "../views/trace.ts";

export default command({
  usage: ["QUERY [--from ROOT]..."],
  notes: ["QUERY is a task's name or id, a handoff's id or part of one, or a commit."],
  examples: ["swarmforge trace login", "swarmforge trace 4908a1e --from ../copy-of-other-machine"],
  flags: {
    from: {
      type: "string",
      valueHint: "ROOT",
      repeats: true,
      description: "Add another machine's copied tree, merged by id",
    },
  },
  operands: [1, 1],
  offers: "tasks",
  async run({ flags, operands: [query = ""], caller }) {
    const others = (flags.from ?? []).map((root) => openToRead({ ...caller, root }).project);
    const trace = await traceOf(openToRead(caller), others, query);
    reply(flags, { text: () => traceLines(trace), json: () => trace, styled: true });
  },
});
