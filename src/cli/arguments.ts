// citty accepts unknown flags and reads `-h` or `--no-x` as flags even where they are values, so it is given
// only arguments that have been checked and put in one unambiguous form.
import { didYouMean } from "../text/spelling.ts";
import { quoted } from "../text/wording.ts";
import { COMMON_FLAGS, type Command, type Flag } from "./command.ts";

export interface Scan {
  /** `--name` and `--name=value`, then `--`, then the operands. */
  rawArgs: string[];
  help: boolean;
  json: boolean;
  problem?: string;
}

/** The index of the command's name, which common flags may precede. */
export function commandIndex(argv: string[]): number {
  const takesValue = (arg: string): boolean => (COMMON_FLAGS as Record<string, Flag>)[arg.slice(2)]?.type === "string";
  for (let index = 0; index < argv.length; index++) {
    const arg = argv[index] ?? "";
    if (!arg.startsWith("-")) return index;
    if (takesValue(arg)) index++;
  }
  return -1;
}

export function scanArguments(
  argv: string[],
  { flags, operands: [least, most] }: Pick<Command, "flags" | "operands">,
): Scan {
  const [given, operands, problems]: [string[], string[], string[]] = [[], [], []];
  const rest = [...argv];
  let help = false;
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") operands.push(...rest.splice(0));
    else if (arg === "--help" || arg === "-h") help = true;
    else if (arg === "-" || !arg.startsWith("-")) operands.push(arg);
    else {
      const equals = arg.indexOf("=");
      const [option, attached] = equals < 0 ? [arg, undefined] : [arg.slice(0, equals), arg.slice(equals + 1)];
      const flag =
        option.startsWith("--") && Object.hasOwn(flags, option.slice(2)) ? flags[option.slice(2)] : undefined;
      const value = flag?.type === "string" ? (attached ?? rest.shift()) : attached;
      const problem = flagProblem(option, flag, value, flags);
      if (problem) problems.push(problem);
      else given.push(value === undefined ? option : `${option}=${value}`);
    }
  }
  if (operands.length > most) problems.push(`Unexpected argument ${quoted(operands[most] ?? "")}.`);
  if (operands.length < least) problems.push("An argument is missing.");
  return { rawArgs: [...given, "--", ...operands], help, json: given.includes("--json"), problem: problems[0] };
}

function flagProblem(
  option: string,
  flag: Flag | undefined,
  value: string | undefined,
  flags: Command["flags"],
): string | undefined {
  if (!flag)
    return `Unknown flag ${quoted(option)}.${didYouMean(
      option,
      Object.keys(flags).map((name) => `--${name}`),
    )}`;
  if (flag.type === "boolean") return value === undefined ? undefined : `${option} takes no value.`;
  if (value === undefined || (value === "" && (option === "--root" || option === "--role")))
    return `Missing value for ${option}`;
  return flag.choices && !flag.choices.includes(value)
    ? `${option} must be one of ${flag.choices.join(", ")}; got ${quoted(value)}.`
    : undefined;
}
