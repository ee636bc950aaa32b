import { openCheckout } from "../../app/open.ts";
import { uninstall } from "../../install/drop-in.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { dropInView } from "../views/drop-in.ts";

export default command({
  usage: ["[--dry-run]"],
  notes: ["The mail stays where it is, and upstream's scripts carry on with it."],
  examples: ["swarmforge uninstall"],
  flags: { "dry-run": { type: "boolean", description: "Say what would change" } },
  operands: [0, 0],
  async run({ flags, caller }) {
    const [checkout, dryRun] = [openCheckout(caller), flags["dry-run"] ?? false];
    reply(flags, dropInView(checkout.folder, await uninstall(checkout, dryRun), dryRun, []));
  },
});
