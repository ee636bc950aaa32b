import { didYouMean } from "../../text/spelling.ts";
import { hasControlCharacter, type Problem, quoted } from "../../text/wording.ts";
import { PROFILE_NAMES, type ProfileName } from "../profiles.ts";
import type { Named } from "./roles-tsv.ts";
import { findNamed, roleOf } from "./roles-tsv.ts";

export interface WakeSettings {
  enabled: boolean;
  message?: string;
  retrySeconds: number;
  idleMinutes: number;
  allowShell: boolean;
  pauseMs: number;
  keys: string[];
}

export interface Config {
  profile?: ProfileName;
  approval?: "auto" | "off" | { after: string[] };
  maxReturns?: number;
  maxBundleMiB?: number;
  alertCommand?: string;
  wake?: Partial<WakeSettings>;
  roles?: Record<string, { wake?: Partial<WakeSettings> }>;
}

/** Gives the problems of the value at `path`. Every command reads this file, and loading zod would slow them all. */
type Check = (value: unknown, path: string) => string[];

function must(expectation: string, holds: (value: unknown) => boolean): Check {
  return (value, path) =>
    holds(value) ? [] : [`'${path}' must be ${expectation}; got ${quoted(JSON.stringify(value))}.`];
}

function oneOf(valid: readonly string[]): Check {
  return must(valid.map((word) => `"${word}"`).join(" or "), (value) => valid.includes(value as string));
}

function between(least: number, most: number): Check {
  return must(
    `a number from ${least} to ${most}`,
    (value) => typeof value === "number" && value >= least && value <= most,
  );
}

function entries(checkFor: (key: string) => Check): Check {
  return (value, path) => {
    if (typeof value !== "object" || value === null || Array.isArray(value)) {
      return [`${path ? `'${path}'` : "the file"} must be a JSON object.`];
    }
    return Object.entries(value).flatMap(([key, item]) => checkFor(key)(item, path ? `${path}.${key}` : key));
  };
}

function object(shape: Record<string, Check>): Check {
  const keys = Object.keys(shape);
  return entries((key) => (value, path) => {
    const advice = (): string => didYouMean(key, keys) || ` Known keys: ${keys.join(", ")}.`;
    return (keys.includes(key) && shape[key]?.(value, path)) || [`unknown key ${quoted(path)}.${advice()}`];
  });
}

const isLine = (value: unknown): value is string =>
  typeof value === "string" && value !== "" && !hasControlCharacter(value);
const isKey = (value: unknown): boolean => isLine(value) && !/^(escape|esc|1b|c-\[)$/i.test(value);

function configCheck(): Check {
  const flag = must("true or false", (value) => typeof value === "boolean");
  const wake = object({
    enabled: flag,
    message: must("one line of text", isLine),
    retrySeconds: between(0.01, 86_400),
    idleMinutes: between(0.001, 525_600),
    allowShell: flag,
    pauseMs: between(0, 60_000),
    keys: must("a list of keys other than Escape", (value) => Array.isArray(value) && value.every(isKey)),
  });
  const isGate = ({ after, ...rest }: { after?: unknown }): boolean =>
    Array.isArray(after) && after.every(isLine) && Object.keys(rest).length === 0;
  return object({
    profile: oneOf(PROFILE_NAMES),
    approval: must(
      '"auto", "off" or {"after": [ROLE, ...]}',
      (value) => value === "auto" || value === "off" || isGate(Object(value)),
    ),
    maxReturns: must("a whole number from 1 up", (value) => Number.isInteger(value) && Number(value) >= 1),
    maxBundleMiB: between(1, 1_048_576),
    alertCommand: must("a shell command", (value) => typeof value === "string" && !value.includes("\0")),
    wake,
    roles: entries(() => object({ wake })),
  });
}

/** An empty file is an empty config. With any problem, `config` is empty too. */
export function parseConfig(text: string): { config: Config; problems: Problem[] } {
  let value: unknown;
  try {
    value = JSON.parse(text.trim() || "{}");
  } catch (error) {
    const message = `it is not valid JSON, which allows no comments or trailing commas (${(error as Error).message}).`;
    return { config: {}, problems: [{ message }] };
  }
  const problems = configCheck()(value, "").map((message) => ({ message }));
  return { config: problems.length > 0 ? {} : (value as Config), problems };
}

/** A misspelt role would leave its gate open. */
export function gateProblems({ approval }: Config, rows: Named[]): Problem[] {
  if (typeof approval !== "object") return [];
  const names = [...new Set(rows.map(({ name }) => roleOf(name)))];
  const roles = names.map((name) => ({ name }));
  return approval.after
    .filter((name) => !findNamed(roles, name))
    .map((name) => ({
      message: `'approval.after' names ${quoted(name)}, which is no role.${didYouMean(name, names)}`,
    }));
}

export function wakeSettings(config: Config, worker: string): WakeSettings {
  return {
    enabled: true,
    retrySeconds: 15,
    idleMinutes: 10,
    allowShell: false,
    pauseMs: 200,
    keys: ["0d"],
    ...config.wake,
    ...config.roles?.[roleOf(worker)]?.wake,
    ...config.roles?.[worker]?.wake,
  };
}
