import { findRoot, startFolder } from "../../project/discovery.ts";
import { isCommitHash } from "../../protocol/fields.ts";
import { goneMessage, merge, mergeAll } from "../../queue/work/merge-commits.ts";
import { errorCode, Failure } from "../../system/failure.ts";
import { hasControlCharacter, quoted } from "../../text/wording.ts";
import { type CommonValues, command, usageError } from "../command.ts";
import { actor } from "../context.ts";
import { reply } from "../reply.ts";

/** Like upstream's script, `merge` also serves a working tree that belongs to no role. */
function actorIfAny(flags: CommonValues): ReturnType<typeof actor> | undefined {
  if (!findRoot(startFolder(flags.root), flags.root !== undefined)) return undefined;
  try {
    return actor(flags);
  } catch (error) {
    if (errorCode(error) === "no-role") return undefined;
    throw error;
  }
}

export default command({
  usage: ["SENDER COMMIT"],
  notes: ["After a conflict, resolve it, commit, and run this again."],
  examples: ["swarmforge merge coder 4908a1eee2"],
  flags: {},
  operands: [2, 2],
  async run({ flags, operands: [sender = "", commit = ""] }) {
    if (!isCommitHash(commit))
      throw usageError(`COMMIT must be 7 to 64 hex digits; got ${quoted(commit)}. Copy it from the payload.`);
    if (hasControlCharacter(sender)) throw usageError(`SENDER must be a role's name; got ${quoted(sender)}.`);
    const inbound = { sender, commit };
    const acting = actorIfAny(flags);
    const merged = acting
      ? (await mergeAll(acting.project, acting.role, [inbound])).length === 0
      : await merge(startFolder(flags.root), inbound);
    if (!merged) throw new Failure("environment", "commit-gone", goneMessage(inbound));
    reply(flags, { text: () => [`MERGED: ${sender} ${commit}`], json: () => ({ status: "MERGED", sender, commit }) });
  },
});
