import { resolve } from "@std/path";
import { openCheckout } from "../../app/open.ts";
import { init } from "../../install/init.ts";
import { PROFILE_NAMES } from "../../protocol/profiles.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["[ROLE[:batch]...] [--tmux-socket PATH] [--profile P]"],
  notes: [
    "The first role works in the root, the others in .worktrees/. Without roles,",
    "they come from swarmforge/swarmforge.conf. It is safe to run again.",
  ],
  examples: ["swarmforge init planner coder reviewer:batch"],
  flags: {
    "tmux-socket": { type: "string", valueHint: "PATH", description: "The tmux server whose sessions are woken" },
    profile: { type: "string", choices: PROFILE_NAMES, description: "Record the profile in config.json" },
  },
  operands: [0, Number.POSITIVE_INFINITY],
  async run({ flags, operands, caller }) {
    const tmuxSocket = flags["tmux-socket"] && resolve(caller.folder, flags["tmux-socket"]);
    const options = { roles: operands, tmuxSocket, profile: flags.profile };
    const { project, notices } = await init(openCheckout(caller), options);
    const roles = project.workers.map(({ role, worktree, session }) => ({
      role: role.name,
      mode: role.mode,
      worktree,
      session,
    }));
    const width = Math.max(...roles.map(({ role }) => role.length));
    reply(flags, {
      text: () => [
        ...roles.map(({ role, mode, worktree }) => `${role.padEnd(width)}  ${mode.padEnd(5)}  ${worktree}`),
        `Ready, with the ${project.profile.name} profile. To deliver mail, run: swarmforge daemon --detach`,
      ],
      json: () => ({ root: project.root, profile: project.profile.name, roles }),
      notices,
    });
  },
});
