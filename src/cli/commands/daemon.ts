import { isatty } from "node:tty";
import { openToChange } from "../../app/open.ts";
import type { Echo } from "../../daemon/log.ts";
import { instant } from "../../protocol/time.ts";
import { usageError } from "../../system/failure.ts";
import { STDERR } from "../../system/stdio.ts";
import { oneLine } from "../../text/wording.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";
import { stopSignal } from "../stop-signal.ts";

/** Only a terminal gets the log too: the launcher points both streams at the log itself, and a pipe could fill up. */
async function terminalEcho(): Promise<Echo | undefined> {
  if (!isatty(STDERR)) return undefined;
  const logger = (await import("../logger.ts")).createLogger();
  return (event, details) =>
    logger[/error|fail|postponed/.test(event) ? "warn" : "info"](
      `${instant(Date.now()).slice(11, 19)}Z ${event} ${oneLine(details)}`,
    );
}

export default command({
  usage: ["[ROOT] [--once|--detach]"],
  notes: ["The log is .swarmforge/daemon/handoffd.log."],
  examples: ["swarmforge daemon --detach"],
  flags: {
    once: { type: "boolean", description: "Deliver what is there, send the wakes, and exit" },
    detach: { type: "boolean", description: "Run in the background; return once it is ready" },
  },
  operands: [0, 1],
  async run({ flags, operands: [root = flags.root], caller }) {
    if (flags.once && flags.detach) throw usageError("Give --once or --detach, not both.");
    const context = openToChange({ ...caller, root });
    if (flags.detach) {
      const pid = await (await import("../../launch/daemon/detach.ts")).detachDaemon(context);
      reply(flags, { text: () => [`The daemon is running (pid ${pid}).`], json: () => ({ running: true, pid }) });
    } else if (flags.once) {
      const delays = await (await import("../../daemon/run-once.ts")).runOnce(context, await terminalEcho());
      reply(flags, {
        text: () => [],
        json: () => ({ delays }),
        notices: Object.entries(delays).map(([path, reason]) => `${path}: ${reason}`),
      });
    } else {
      // A daemon outlives the terminal that started it, so a hang-up is no reason to stop.
      process.on("SIGHUP", () => {});
      await (await import("../../daemon/run-daemon.ts")).runDaemon(
        { ...context, signal: stopSignal() },
        await terminalEcho(),
      );
      reply(flags, { text: () => [], json: () => ({ running: false }) });
    }
  },
});
