import { resolve } from "@std/path";
import { openCheckout } from "../../app/open.ts";
import { init } from "../../install/init.ts";
import type { Context } from "../../project/context.ts";
import { PROFILE_NAMES } from "../../protocol/profiles.ts";
import { firstFew } from "../../text/wording.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

async function endAgents(context: Context, names: string[]): Promise<void> {
  const [{ dismissAgents }, { withLaunchLock }] = await Promise.all([
    import("../../launch/down.ts"),
    import("../../launch/agent-process.ts"),
  ]);
  await withLaunchLock(context.project.root, () => dismissAgents(context, names));
}

export default command({
  usage: ["[ROLE[:N][:batch]...] [--agent NAME] [--tmux-socket PATH] [--profile P]"],
  notes: [
    "The first role works in the root, the others in .worktrees/. It writes the roles to swarmforge/swarmforge.conf,",
    "and a starter prompt for each; without roles, it reads them from there. It is safe to run again.",
    "ROLE:3 gives a role three workers: ROLE, ROLE@2 and ROLE@3.",
  ],
  examples: ["swarmforge init planner coder:3 reviewer:batch --agent claude"],
  flags: {
    agent: {
      type: "string",
      valueHint: "NAME",
      description: "What up starts; by default the first known agent on PATH",
    },
    "tmux-socket": { type: "string", valueHint: "PATH", description: "The tmux server whose sessions are woken" },
    profile: { type: "string", choices: PROFILE_NAMES, description: "Record the profile in config.json" },
  },
  operands: [0, Number.POSITIVE_INFINITY],
  async run({ flags, operands, caller }) {
    const tmuxSocket = flags["tmux-socket"] && resolve(caller.folder, flags["tmux-socket"]);
    const options = { roles: operands, agent: flags.agent, tmuxSocket, profile: flags.profile, endAgents };
    const { project, written, notices } = await init(openCheckout(caller), options);
    const roles = project.workers.map(({ name, role, agent, worktree, session }) => ({
      role: role.name,
      worker: name,
      mode: role.mode,
      agent,
      worktree,
      session,
    }));
    const width = Math.max(...roles.map(({ worker }) => worker.length));
    reply(flags, {
      text: () => [
        ...roles.map(({ worker, mode, worktree }) => `${worker.padEnd(width)}  ${mode.padEnd(5)}  ${worktree}`),
        ...(written.length > 0 ? [`Wrote ${firstFew(written, 4)}. Edit them as you like, and commit them.`] : []),
        `Ready, with the ${project.profile.name} profile. To start the agents and the daemon, run: swarmforge up`,
      ],
      json: () => ({ root: project.root, profile: project.profile.name, roles, written }),
      notices,
    });
  },
});
