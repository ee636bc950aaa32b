import { openCheckout } from "../../app/open.ts";
import { install } from "../../install/drop-in.ts";
import { PROFILE_NAMES } from "../../protocol/profiles.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { dropInView } from "../views/drop-in.ts";

export default command({
  usage: ["[--profile P] [--dry-run]"],
  notes: [
    "The launcher, the dashboard and the agents' prompts stay as they are.",
    "The originals are saved for uninstall. It is safe to run again.",
  ],
  examples: ["swarmforge install --dry-run"],
  flags: {
    profile: { type: "string", choices: PROFILE_NAMES, description: "By default the one that fits the scripts" },
    "dry-run": { type: "boolean", description: "Say what would change" },
  },
  operands: [0, 0],
  async run({ flags, caller }) {
    const [checkout, dryRun] = [openCheckout(caller), flags["dry-run"] ?? false];
    const result = await install(checkout, flags.profile, dryRun);
    const daemon = result.upstreamDaemon
      ? `Upstream's daemon still runs (pid ${result.upstreamDaemon}). Relaunch the swarm, or run: swarmforge stop && swarmforge daemon --detach`
      : "Upstream's daemon is not running.";
    reply(flags, dropInView(checkout.folder, result, dryRun, [`Profile: ${result.profile}.`, daemon]));
  },
});
