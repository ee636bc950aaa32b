import { openCheckout } from "../../app/open.ts";
import type { Up } from "../../launch/up.ts";
import { up } from "../../launch/up.ts";
import type { AgentState } from "../../protocol/wake.ts";
import { oneLine } from "../../text/wording.ts";
import { command } from "../command.ts";
import { reply, warn } from "../reply.ts";

function upLines({ workers, daemon, machine }: Up): string[] {
  const widest = (field: "name" | "agent"): number => Math.max(...workers.map((worker) => worker[field].length));
  const rows = workers.flatMap(({ name, agent, state, last_lines = [] }) => [
    `${name.padEnd(widest("name"))}  ${agent.padEnd(widest("agent"))}  ${state}${ADVICE[state]?.(name) ?? ""}`,
    ...last_lines.map((line) => `  │ ${oneLine(line)}`),
  ]);
  return [
    ...rows,
    `The daemon is running (pid ${daemon}). ${machine ? "It asks the home for work." : "To give the swarm work, run: swarmforge task NAME --text TEXT"}`,
  ];
}

const ADVICE: Partial<Record<AgentState, (name: string) => string>> = {
  asking: (name) => `. To answer it, run: swarmforge attach ${name}`,
  starting: (name) => `. To watch it, run: swarmforge attach ${name}`,
  gone: () => ". It ended at once, and is being tried again. It showed:",
};

export default command({
  usage: ["[WORKER...]"],
  notes: [
    "It makes the worktrees, and starts a tmux server, the agents and the daemon, as swarmforge/swarmforge.conf says.",
    "It is safe to run again. It exits 1 if an agent ends at once.",
  ],
  examples: ["swarmforge up"],
  flags: {},
  operands: [0, Number.POSITIVE_INFINITY],
  offers: "workers",
  async run({ flags, operands, caller }) {
    const { notices, ...result } = await up(openCheckout(caller), operands, warn);
    reply(flags, { text: () => upLines({ ...result, notices }), json: () => result, notices });
    return result.workers.some(({ state }) => state === "gone") ? 1 : 0;
  },
});
