import manifest from "../../package.json" with { type: "json" };
import { CATALOG } from "./catalog.ts";
import type { Command, CommonValues, Flag, Group } from "./command.ts";
import { reply } from "./reply.ts";

/** Set by scripts/build. */
declare const BUILD_COMMIT: string | undefined;

export function version(): { version: string; commit: string } {
  return { version: manifest.version, commit: typeof BUILD_COMMIT === "string" ? BUILD_COMMIT : "source" };
}

export function showHelp(flags: CommonValues, lines: string[]): void {
  reply(flags, { text: () => lines, json: () => ({ help: lines.join("\n") }) });
}

function columns(rows: [string, string][]): string[] {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`);
}

const HEADINGS: Record<Group, string> = {
  agents: "For agents:",
  operator: "For the operator:",
  upstream: "For upstream's scripts:",
};

export function overview(): string[] {
  const entries = Object.entries(CATALOG);
  const rows = columns(entries.map(([name, { summary }]) => [name, summary]));
  const groups = Object.entries(HEADINGS).flatMap(([group, heading]) => [
    heading,
    ...rows.filter((_, index) => entries[index]?.[1].group === group),
    "",
  ]);
  return [
    `swarmforge: ${manifest.description.toLowerCase()}`,
    "",
    "Usage: swarmforge COMMAND [--root DIR] [--role NAME] [--json] [--help]",
    "",
    ...groups,
    "Example:",
    "  swarmforge init planner coder reviewer && swarmforge up",
    "",
    "Exit codes: 0 done; 1 usage or environment; 2 invalid draft or refused state.",
  ];
}

export function usageLines(name: string, { usage }: Command): string[] {
  return usage.map((form, index) => `${index === 0 ? "Usage:" : "      "} swarmforge ${name} ${form}`.trimEnd());
}

export function commandHelp(name: string, command: Command): string[] {
  const label = (flag: string, { valueHint, choices }: Flag): string =>
    `--${flag} ${valueHint ?? choices?.join("|") ?? ""}`.trimEnd();
  return [
    `${CATALOG[name]?.summary}.`,
    "",
    ...usageLines(name, command),
    ...(command.notes ? ["", ...command.notes] : []),
    "",
    ...columns(Object.entries(command.flags).map(([flag, spec]) => [label(flag, spec), spec.description])),
    "",
    command.examples.length > 1 ? "Examples:" : "Example:",
    ...command.examples.map((example) => `  ${example}`),
  ];
}
