import { openToChange, openToRead } from "../../app/open.ts";
import { pruneHistory } from "../../app/operator/prune.ts";
import { usageError } from "../../system/failure.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { durationOf } from "../values.ts";

export default command({
  usage: ["--older-than DURATION [--dry-run]"],
  notes: [
    "It takes tasks that are merged or cancelled, and completed notes. trace still finds them; log and stats do not.",
  ],
  examples: ["swarmforge prune --older-than 14d"],
  flags: {
    "older-than": {
      type: "string",
      valueHint: "DURATION",
      description: "What ended at least this long ago, such as 14d",
    },
    "dry-run": { type: "boolean", description: "Say what would be moved" },
  },
  operands: [0, 0],
  async run({ flags, caller }) {
    const { "older-than": age, "dry-run": dryRun = false } = flags;
    if (age === undefined) throw usageError("Say how old, as in: swarmforge prune --older-than 14d");
    reply(
      flags,
      await pruneHistory((dryRun ? openToRead : openToChange)(caller), durationOf("older-than", age), dryRun),
    );
  },
});
