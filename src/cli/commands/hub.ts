import type { Answer } from "../../app/answer.ts";
import { openToChange } from "../../app/open.ts";
import type { Context } from "../../project/context.ts";
import { readHubSettings } from "../../relay/home/hub-files.ts";
import { invite, revoke } from "../../relay/home/invitations.ts";
import { startHub, stopHub } from "../../relay/home/run-hub.ts";
import { isOurDaemonRunning } from "../../store/locks.ts";
import { usageError } from "../../system/failure.ts";
import { didYouMean } from "../../text/spelling.ts";
import { quoted } from "../../text/wording.ts";
import { command } from "../command.ts";
import { reply } from "../reply.ts";

const isLoopback = (address: string): boolean => /^(127\.|localhost:|\[::1\])/.test(address);
const releaseNotices = (names: string[]): string[] =>
  names.map((name) => `The work of ${name} went back to its queue.`);

interface Subcommand {
  usage: string;
  operands: [least: number, most: number];
  run(context: Context, operands: string[], flags: { listen?: string; advertise?: string }): Promise<Answer>;
}

const SUBCOMMANDS: Record<string, Subcommand> = {
  start: {
    usage: "start [--listen HOST:PORT] [--advertise HOST:PORT]",
    operands: [0, 0],
    async run(context, _, flags) {
      const { root, placement } = context.project;
      const former = readHubSettings(root)?.advertise;
      const { listen, advertise } = await startHub(context, flags);
      const stale = (advertise === former ? [] : (placement.machines ?? [])).map(
        ({ name, workers }) =>
          `The token of ${name} names the former address. Make a new one: swarmforge hub invite ${name} ${workers.join(" ")}`,
      );
      const local = "Only this machine can reach it. For others, add: --listen 0.0.0.0:4333";
      return {
        text: () => [
          `The hub listens on ${listen}${advertise === listen ? "" : `, and machines will dial ${advertise}`}.`,
          "To lend workers, run: swarmforge hub invite MACHINE WORKER...",
        ],
        json: () => ({ running: true, listen, advertise }),
        notices: [...(isLoopback(advertise) ? [local] : []), ...stale],
      };
    },
  },
  invite: {
    usage: "invite MACHINE WORKER...",
    operands: [2, Number.POSITIVE_INFINITY],
    async run(context, [machine = "", ...typed]) {
      const { token, workers, address, released, problem } = await invite(context, machine, typed);
      const down = isOurDaemonRunning(context.project.root)
        ? problem
        : "no daemon is running. Run: swarmforge hub start";
      return {
        text: () => [token],
        json: () => ({ machine, workers, address, token }),
        notices: [
          `Keep this token secret. On ${machine}, give it on standard input to: swarmforge join DIR`,
          ...releaseNotices(released),
          ...(down ? [`The hub is down: ${down}`] : []),
        ],
      };
    },
  },
  revoke: {
    usage: "revoke MACHINE",
    operands: [1, 1],
    async run(context, [machine = ""]) {
      const { workers, released } = await revoke(context, machine);
      return {
        text: () => [`${machine} is shut out, and ${workers.join(", ")} can work here again: swarmforge up`],
        json: () => ({ machine, workers, released }),
        notices: releaseNotices(released),
      };
    },
  },
  stop: {
    usage: "stop",
    operands: [0, 0],
    async run(context) {
      const stopped = await stopHub(context);
      const names = context.project.placement.machines?.map(({ name }) => name) ?? [];
      const kept = `The workers of ${names.join(", ")} wait for the next hub start. To have them here: swarmforge hub revoke MACHINE`;
      return {
        text: () => [stopped ? "Stopped the hub." : "The hub was not on."],
        json: () => ({ running: false, stopped }),
        notices: names.length > 0 ? [kept] : [],
      };
    },
  },
};

export default command({
  usage: Object.values(SUBCOMMANDS).map(({ usage }) => usage),
  notes: [
    "The hub is nats-server, with TLS and a key for each machine. It runs whenever the daemon does, until hub stop.",
    "invite prints only the machine's token on standard output. Inviting a machine again ends its former token.",
  ],
  examples: [
    "swarmforge hub start --listen 0.0.0.0:4333",
    "swarmforge hub invite gpu coder@2 | ssh gpu swarmforge join project",
  ],
  flags: {
    listen: {
      type: "string",
      valueHint: "HOST:PORT",
      description: "By default as last time, or else a free port on loopback",
    },
    advertise: {
      type: "string",
      valueHint: "HOST:PORT",
      description: "What machines dial, if that is another address",
    },
  },
  operands: [1, Number.POSITIVE_INFINITY],
  words: Object.keys(SUBCOMMANDS),
  offers: "workers",
  async run({ flags, operands: [name = "", ...operands], caller }) {
    const names = Object.keys(SUBCOMMANDS);
    const subcommand = names.includes(name) ? SUBCOMMANDS[name] : undefined;
    if (!subcommand)
      throw usageError(`Unknown subcommand ${quoted(name)}.${didYouMean(name, names) || ` Use ${names.join(", ")}.`}`);
    const [least, most] = subcommand.operands;
    const hasStrayFlag = name !== "start" && (flags.listen ?? flags.advertise) !== undefined;
    if (operands.length < least || operands.length > most || hasStrayFlag)
      throw usageError(`Usage: swarmforge hub ${subcommand.usage}`);
    reply(flags, await subcommand.run(openToChange(caller), operands, flags));
  },
});
