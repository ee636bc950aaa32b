// citty parses the arguments. Alone it would accept unknown flags, keep only the last of a repeated one, and read
// `--no-x` as a flag even where it is a value, so one strict check goes first and hands it an unambiguous form.

import { parseArgs } from "citty";
import { didYouMean } from "../text/spelling.ts";
import { quoted } from "../text/wording.ts";
import type { Command, CommonValues, Flag } from "./command.ts";
import { COMMON_FLAGS } from "./command.ts";

/** Joins the values of a repeated flag. No argument can contain it. */
const SEPARATOR = "\0";

export interface Arguments {
  flags: CommonValues & Record<string, string | string[] | boolean | undefined>;
  /** Without the command's name. */
  operands: string[];
  help: boolean;
  problem?: string;
}

/** The command's name, which common flags may precede, and what follows `help`. */
export function leadingOperands(argv: string[]): string[] {
  const [first] = argv;
  return first && !first.startsWith("-") && first !== "help" ? [first] : parseArgs(argv, COMMON_FLAGS)._;
}

export function readArguments(
  argv: string[],
  { flags, operands: [least, most] }: Pick<Command, "flags" | "operands">,
): Arguments {
  const { words, help, problems } = checkFlags(argv, flags);
  const parsed = parseArgs(words, flags) as { _: string[] } & Record<string, string | boolean>;
  const values: Arguments["flags"] = {};
  for (const [name, { repeats }] of Object.entries(flags)) {
    const value: string | boolean | undefined = Object.hasOwn(parsed, name) ? parsed[name] : undefined;
    values[name] = repeats && typeof value === "string" ? value.split(SEPARATOR) : value;
  }
  const operands = parsed._.slice(1);
  if (operands.length > most) problems.push(`Unexpected argument ${quoted(operands[most] ?? "")}.`);
  if (operands.length < least) problems.push("An argument is missing.");
  return { flags: values, operands, help, problem: problems[0] };
}

/** `words` are each good flag once, as `--name` or `--name=value`, then `--`, then all else. */
function checkFlags(argv: string[], flags: Command["flags"]): { words: string[]; help: boolean; problems: string[] } {
  const given = new Map<string, string>();
  const [rest, others, problems]: [string[], string[], string[]] = [[...argv], [], []];
  let help = false;
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") others.push(...rest.splice(0));
    else if (arg === "--help" || arg === "-h") help = true;
    else if (arg === "-" || !arg.startsWith("-")) others.push(arg);
    else {
      const equals = arg.indexOf("=");
      const [option, attached] = equals < 0 ? [arg, undefined] : [arg.slice(0, equals), arg.slice(equals + 1)];
      const flag =
        option.startsWith("--") && Object.hasOwn(flags, option.slice(2)) ? flags[option.slice(2)] : undefined;
      const value = flag?.type === "string" ? (attached ?? rest.shift()) : attached;
      const problem = flagProblem(option, flag, value, flags);
      const start = flag?.repeats && given.has(option) ? given.get(option) + SEPARATOR : `${option}=`;
      if (problem) problems.push(problem);
      else given.set(option, value === undefined ? option : start + value);
    }
  }
  return { words: [...given.values(), "--", ...others], help, problems };
}

function flagProblem(
  option: string,
  flag: Flag | undefined,
  value: string | undefined,
  flags: Command["flags"],
): string | undefined {
  if (!flag) {
    const known = Object.keys(flags).map((name) => `--${name}`);
    return `Unknown flag ${quoted(option)}.${didYouMean(option, known)}`;
  }
  if (flag.type === "boolean") return value === undefined ? undefined : `${option} takes no value.`;
  if (value === undefined || (value === "" && (option === "--root" || option === "--role")))
    return `Missing value for ${option}`;
  return flag.choices && !flag.choices.includes(value)
    ? `${option} must be one of ${flag.choices.join(", ")}; got ${quoted(value)}.`
    : undefined;
}
