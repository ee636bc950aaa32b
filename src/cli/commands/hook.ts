import { adapterNamed } from "../../agents/adapters.ts";
import { Desk } from "../../store/desk.ts";
import { bestEffort, usageError } from "../../system/failure.ts";
import { MIB, readStream } from "../../system/fs/read.ts";
import { STDERR, STDIN, STDOUT, writeAll } from "../../system/stdio.ts";
import { quoted } from "../../text/wording.ts";
import { command } from "../command.ts";

/** A turn's last message can be part of a hook's input. */
const PAYLOAD_LIMIT = 16 * MIB;

export default command({
  usage: ["AGENT EVENT DESK"],
  notes: [
    "up has each agent's CLI call this. It reports the agent's state, or passes on a wake that the daemon has posted.",
  ],
  examples: ["swarmforge hook claude stop .git/swarmforge/desks/coder"],
  flags: {},
  operands: [3, 3],
  async run({ operands: [agent = "", event = "", folder = ""] }) {
    const { hook } = adapterNamed(agent);
    if (!hook) throw usageError(`The agent ${quoted(agent)} has no hooks.`);
    const payload = (): Record<string, unknown> => {
      const input = readStream(STDIN, PAYLOAD_LIMIT);
      return { ...(input.defect === undefined && bestEffort(() => JSON.parse(input.text))) };
    };
    const { stdout = "", stderr = "", exitCode } = (await hook(event, new Desk(folder), payload)) ?? {};
    writeAll(STDOUT, stdout);
    writeAll(STDERR, stderr);
    return exitCode;
  },
});
