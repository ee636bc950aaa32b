import { runCommand } from "citty";
import { commandIndex, scanArguments } from "./cli/arguments.ts";
import { CATALOG } from "./cli/catalog.ts";
import { COMMON_FLAGS, usageError } from "./cli/command.ts";
import { printJson, reply, warn } from "./cli/reply.ts";
import { bestEffort, errorCode, errorMessage, Failure } from "./system/failure.ts";
import { didYouMean } from "./text/spelling.ts";
import { quoted } from "./text/wording.ts";

const argv = process.argv.slice(2);
const nameIndex = commandIndex(argv);
const name = argv[nameIndex];
const output = { json: argv.includes("--json") };

function showHelp(lines: string[]): void {
  reply(output, { text: () => lines, json: () => ({ help: lines.join("\n") }) });
}

async function withoutCommand(args: string[]): Promise<void> {
  const { overview, version } = await import("./cli/help.ts");
  const flags = { ...COMMON_FLAGS, version: { type: "boolean", description: "" } } as const;
  const scan = scanArguments(args, { flags, operands: [0, 0] });
  const build = version();
  if (scan.help || name === "help") showHelp(overview());
  else if (scan.rawArgs.includes("--version"))
    reply(output, { text: () => [`swarmforge ${build.version} (${build.commit})`], json: () => build });
  else throw usageError([scan.problem ?? "Name a command.", "", ...overview()].join("\n"));
}

async function run(commandName: string | undefined, args: string[]): Promise<unknown> {
  if (commandName === "help" && args[0] && !args[0].startsWith("-")) return run(args[0], ["--help"]);
  if (commandName === undefined || commandName === "help") return withoutCommand(args);
  const entry = Object.hasOwn(CATALOG, commandName) ? CATALOG[commandName] : undefined;
  if (!entry) {
    throw usageError(
      `Unknown command ${quoted(commandName)}.${didYouMean(commandName, Object.keys(CATALOG))} To list them, run: swarmforge --help`,
    );
  }
  const command = (await entry.load()).default;
  const { rawArgs, help, json, problem } = scanArguments(args, command);
  output.json = json || rawArgs.includes("--format=json");
  if (!help && !problem) return (await runCommand(command.definition, { rawArgs })).result;
  const { commandHelp, usageLines } = await import("./cli/help.ts");
  if (!help) throw usageError([problem, ...usageLines(commandName, command)].join("\n"));
  return showHelp(commandHelp(commandName, command));
}

const ADVICE: Record<string, string> = {
  ENOENT: " Check that the path's folder exists.",
  EACCES: " Check who owns it, and its permissions.",
  ENOSPC: " Free some disk space, then run this again.",
};

/** The only map from errors to exit codes. For `doctor`, 1 means findings, so any failure to run is 2. */
function report(error: unknown): number {
  const code = errorCode(error);
  const failure =
    error instanceof Failure
      ? error
      : new Failure(
          "environment",
          code ?? "unexpected",
          `swarmforge: ${errorMessage(error)}.${ADVICE[code ?? ""] ?? ""}`,
        );
  // A reader that has gone away wants no explanation.
  if (code !== "EPIPE") {
    if (output.json)
      bestEffort(() => printJson({ error: { code: failure.code, message: failure.message, ...failure.details } }));
    else warn(failure.message);
  }
  return failure.kind === "refused" || name === "doctor" ? 2 : 1;
}

const args = argv.filter((_, index) => index !== nameIndex);
process.exit(await run(name, args).then((result) => (result === false ? 1 : 0), report));
