import type { Caller } from "../project/discovery.ts";

/** The names that completions offer for a value. */
export const OFFERS = ["roles", "workers", "tasks"] as const;
export type Offers = (typeof OFFERS)[number];

export interface Flag {
  offers?: Offers;
  type: "string" | "boolean";
  description: string;
  valueHint?: string;
  /** The only values it takes. */
  choices?: readonly string[];
  /** Every value that is given counts. Of any other flag, the last does. */
  repeats?: true;
}

export const COMMON_FLAGS = {
  root: { type: "string", valueHint: "DIR", description: "The project; by default the one around this folder" },
  role: {
    type: "string",
    valueHint: "NAME",
    offers: "workers",
    description: "The role or worker; by default SWARMFORGE_ROLE, else this worktree's",
  },
  json: { type: "boolean", description: "Print one JSON document, errors included" },
} as const satisfies Record<string, Flag>;

type ValueOf<F extends Flag> = F extends { choices: readonly (infer C)[] }
  ? C
  : F extends { repeats: true }
    ? string[]
    : F["type"] extends "string"
      ? string
      : boolean;
type Values<Flags extends Record<string, Flag>> = { [Name in keyof Flags]?: ValueOf<Flags[Name]> };

export type CommonValues = Values<typeof COMMON_FLAGS>;

export interface Call<Flags extends Record<string, Flag>> {
  flags: Values<Flags> & CommonValues;
  operands: string[];
  caller: Caller;
  /** All the commands, for those that describe them. */
  catalog: Catalog;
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
  /** What they offer for the other operands. */
  offers?: Offers;
  /** It may give an exit code, where that is part of the answer rather than a failure. */
  run(call: Call<Flags>): Promise<number | undefined> | Promise<void> | void;
}

export type Command = Omit<CommandSpec<Record<string, Flag>>, "run"> & Pick<CommandSpec<Record<never, Flag>>, "run">;
/** Whom a command is for. */
export type Group = "agents" | "operator" | "upstream";

export type Catalog = Record<
  string,
  {
    summary: string;
    group: Group;
    /** Or those of its flags and subcommands that are. */
    isOperators?: true | string[];
    isHomes?: boolean;
    load: () => Promise<{ default: Command }>;
  }
>;

export function command<const Flags extends Record<string, Flag>>(spec: CommandSpec<Flags>): Command {
  return { ...spec, flags: { ...spec.flags, ...COMMON_FLAGS } };
}
