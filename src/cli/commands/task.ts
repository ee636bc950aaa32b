import { newTask } from "../../queue/board/edit-cards.ts";
import { daemonNotice } from "../../queue/send/send.ts";
import { command } from "../command.ts";
import { projectToChange } from "../context.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["NAME [--text TEXT]"],
  examples: ['swarmforge task login --text "Let users sign in with a passkey."'],
  flags: { text: { type: "string", valueHint: "TEXT", description: "What is to be done; by default the name" } },
  operands: [1, 1],
  async run({ flags, operands: [name = ""] }) {
    const project = projectToChange(flags);
    const { card, notices, path } = newTask(project, name, flags.text);
    const text = (): string[] => [`TASK_ID: ${card.id}`, `HANDOFF QUEUED: ${path}`];
    reply(flags, { text, json: () => ({ card, path }), notices: [...notices, ...(await daemonNotice(project.root))] });
  },
});
