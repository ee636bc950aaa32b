import type { CommandDef } from "citty";
import { Failure } from "../system/failure.ts";

export interface Flag {
  type: "string" | "boolean";
  description: string;
  valueHint?: string;
  /** The only values it takes. */
  choices?: readonly string[];
}

export const COMMON_FLAGS = {
  root: { type: "string", valueHint: "DIR", description: "The project; by default the one around this folder" },
  role: {
    type: "string",
    valueHint: "NAME",
    description: "The role; by default SWARMFORGE_ROLE, else this worktree's",
  },
  json: { type: "boolean", description: "Print one JSON document, errors included" },
} as const satisfies Record<string, Flag>;

type ValueOf<F extends Flag> = F extends { choices: readonly (infer C)[] }
  ? C
  : F["type"] extends "string"
    ? string
    : boolean;
type Values<Flags extends Record<string, Flag>> = { [Name in keyof Flags]?: ValueOf<Flags[Name]> };

export type CommonValues = Values<typeof COMMON_FLAGS>;

export interface Call<Flags extends Record<string, Flag>> {
  /** Of a repeated flag, the last. */
  flags: Values<Flags> & CommonValues;
  operands: string[];
  /** Every value given for a flag. */
  all(name: keyof Flags & string): string[];
}

export interface CommandSpec<Flags extends Record<string, Flag>> {
  /** Each follows `swarmforge <name>`. */
  usage: string[];
  /** More help, in lines. */
  notes?: string[];
  examples: string[];
  flags: Flags;
  /** The least and most operands. */
  operands: [least: number, most: number];
  /** What completions offer for the first operand. */
  words?: readonly string[];
  /** False gives exit code 1 without a message: the answer is no. */
  run(call: Call<Flags>): Promise<boolean | undefined> | boolean | undefined | Promise<void> | void;
}

export type Command = Omit<CommandSpec<Record<string, Flag>>, "run"> & { definition: CommandDef };

/** A citty command, with what citty has no place for. */
export function command<const Flags extends Record<string, Flag>>(spec: CommandSpec<Flags>): Command {
  const flags: Record<string, Flag> = { ...spec.flags, ...COMMON_FLAGS };
  const definition: CommandDef = {
    args: flags,
    run: ({ args, rawArgs }) => {
      const given = rawArgs.slice(0, rawArgs.indexOf("--"));
      const all = (name: string): string[] =>
        given.filter((arg) => arg.startsWith(`--${name}=`)).map((arg) => arg.slice(name.length + 3));
      return spec.run({ flags: { ...args } as unknown as Call<Flags>["flags"], operands: args._, all });
    },
  };
  return { ...spec, flags, definition };
}

export function usageError(message: string): Failure {
  return new Failure("usage", "usage", message);
}
