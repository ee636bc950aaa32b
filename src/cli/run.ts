import type { Caller } from "../project/discovery.ts";
import { bestEffort, Failure, usageError } from "../system/failure.ts";
import { didYouMean } from "../text/spelling.ts";
import { quoted } from "../text/wording.ts";
import { leadingOperands, readArguments } from "./arguments.ts";
import { CATALOG } from "./catalog.ts";
import type { Command } from "./command.ts";
import { COMMON_FLAGS } from "./command.ts";
import { printJson, reply, warn } from "./reply.ts";

async function withoutCommand(argv: string[], name: string | undefined): Promise<void> {
  const { overview, showHelp, version } = await import("./help.ts");
  const known = { ...COMMON_FLAGS, version: { type: "boolean", description: "" } } as const;
  const { flags, help, problem } = readArguments(argv, { flags: known, operands: [0, 0] });
  const build = version();
  if (help || name === "help") showHelp(flags, overview());
  else if (flags.version)
    reply(flags, { text: () => [`swarmforge ${build.version} (${build.commit})`], json: () => build });
  else throw usageError([problem ?? "Name a command.", "", ...overview()].join("\n"));
}

async function load(name: string): Promise<Command> {
  const entry = Object.hasOwn(CATALOG, name) ? CATALOG[name] : undefined;
  if (entry) return (await entry.load()).default;
  const advice = `${didYouMean(name, Object.keys(CATALOG))} To list them, run: swarmforge --help`;
  throw usageError(`Unknown command ${quoted(name)}.${advice}`);
}

function notForAgents(name: string): Failure {
  const message = `Only the operator may run swarmforge ${name}. If it is needed, say so and wait; do not work around this.`;
  return new Failure("refused", "operator-only", message);
}

/** Runs one command, and gives its exit code. */
export async function runCommandLine(argv: string[]): Promise<number> {
  const [first, topic] = leadingOperands(argv);
  const name = first === "help" ? (topic ?? first) : first;
  let isJson = argv.includes("--json");
  let caller: Caller | undefined;
  try {
    if (name === undefined || name === "help") return await withoutCommand(argv, name).then(() => 0);
    const command = await load(name);
    const { flags, operands, help, problem } = readArguments(argv, command);
    isJson = flags.json === true || flags.format === "json";
    if (help || first === "help") {
      const { commandHelp, showHelp } = await import("./help.ts");
      showHelp(flags, commandHelp(name, command));
      return 0;
    }
    if (problem) throw usageError([problem, ...(await import("./help.ts")).usageLines(name, command)].join("\n"));
    const only = process.env.SWARMFORGE_AGENT_ONLY ? CATALOG[name]?.isOperators : undefined;
    if (only === true) throw notForAgents(name);
    const part = only?.find((word) => flags[word] === true || operands[0] === word);
    if (part) throw notForAgents(`${name} ${flags[part] ? "--" : ""}${part}`);
    caller = { folder: process.cwd(), env: process.env, root: flags.root, role: flags.role };
    if (CATALOG[name]?.isHomes) (await import("../app/open.ts")).refuseAwayFromHome(caller, name);
    return (await command.run({ flags, operands, caller, catalog: CATALOG })) ?? 0;
  } catch (error) {
    const failure = (await import("../app/failure-of.ts")).failureOf(error, caller);
    tellFailure(failure, isJson);
    // For `doctor`, 1 means findings, so any failure to run is 2.
    return failure.kind === "refused" || name === "doctor" ? 2 : 1;
  }
}

function tellFailure({ code, message, details }: Failure, isJson: boolean): void {
  // A reader that has gone away wants no explanation.
  if (code === "EPIPE") return;
  if (isJson && code !== "output-failed") bestEffort(() => printJson({ error: { code, message, ...details } }));
  else warn(message);
}
