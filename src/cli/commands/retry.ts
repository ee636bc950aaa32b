import { retry } from "../../queue/admin/retry.ts";
import { daemonNotice } from "../../queue/send/send.ts";
import { Failure } from "../../system/failure.ts";
import { command, usageError } from "../command.ts";
import { projectToChange } from "../context.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["ID", "--all"],
  notes: ["A recipient that already has its copy gets no second one."],
  examples: ["swarmforge retry --all"],
  flags: { all: { type: "boolean", description: "Every failed handoff" } },
  operands: [0, 1],
  async run({ flags, operands: [id] }) {
    if ((id === undefined) !== Boolean(flags.all))
      throw usageError("Give an ID or --all. To list failed mail, run: swarmforge status");
    const project = projectToChange(flags);
    const { retried, hopeless } = retry(project, id);
    const refusals = hopeless.map(
      ({ path, reason }) =>
        `${path} would fail again: ${reason}\nCorrect the file or roles.tsv, or run: swarmforge withdraw ID`,
    );
    if (retried.length === 0 && refusals.length > 0)
      throw new Failure("refused", "would-fail-again", refusals.join("\n"), { hopeless });
    const notices = retried.length > 0 ? [...refusals, ...(await daemonNotice(project.root))] : ["No mail has failed."];
    reply(flags, {
      text: () => retried.map((path) => `RETRIED: ${path}`),
      json: () => ({ retried, hopeless }),
      notices,
    });
  },
});
