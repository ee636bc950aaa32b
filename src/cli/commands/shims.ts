import { resolve } from "@std/path";
import { writeShims } from "../../install/shims.ts";
import { PROFILE_NAMES } from "../../protocol/profiles.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

export default command({
  usage: ["DIR [--profile P]"],
  notes: ["Each is a small sh script that runs this binary. Put DIR on the agents' PATH."],
  examples: ["swarmforge shims .swarmforge/bin"],
  flags: { profile: { type: "string", choices: PROFILE_NAMES, description: "Have the shims always use this profile" } },
  operands: [1, 1],
  run({ flags, operands: [folder = ""], caller }) {
    const shims = writeShims(resolve(caller.folder, folder), flags.profile);
    reply(flags, { text: () => shims, json: () => ({ shims }) });
  },
});
