// Agents can edit the conf and the setup script, and `up` runs what those say outside any sandbox. So it shows each change.

import { launchFolder, SETUP_PATH, sourceRoot } from "../project/layout.ts";
import type { ConfRow } from "../protocol/formats/swarmforge-conf.ts";
import { Desk } from "../store/desk.ts";
import { bestEffort } from "../system/failure.ts";
import { readText } from "../system/fs/read.ts";
import { oneLine, shellLine } from "../text/wording.ts";
import { writeIfChanged } from "./furnish-desk.ts";

const lastSetupPath = (root: string): string => `${launchFolder(root)}/last-setup`;
const setupText = (root: string): string => bestEffort(() => readText(`${sourceRoot(root)}/${SETUP_PATH}`)) ?? "";

export const commandOf = ({ agent, args }: ConfRow): string[] => [agent, ...args];

function difference(title: string, before: string[], after: string[]): string[] {
  if (before.join("\n") === after.join("\n")) return [];
  const only = (sign: string, lines: string[], others: string[]): string[] =>
    lines.filter((line) => line !== "" && !others.includes(line)).map((line) => `\n  ${sign} ${oneLine(line)}`);
  return [
    `${title} has changed since the last up:${[...only("-", before, after), ...only("+", after, before)].join("")}`,
  ];
}

/** One text for each command that differs from the last time. Nothing, the first time. */
export function changesSinceLastUp(root: string, rows: ConfRow[]): string[] {
  const lastSetup = readText(lastSetupPath(root));
  if (lastSetup === undefined) return [];
  const shown = (command: string[] | undefined): string[] => (command ? [shellLine(command)] : []);
  return [
    ...rows.flatMap((row) =>
      difference(
        `The command of ${row.name}`,
        shown(Desk.of(root, row.name).launch(root)?.command),
        shown(commandOf(row)),
      ),
    ),
    ...difference(SETUP_PATH, lastSetup.split("\n"), setupText(root).split("\n")),
  ];
}

export function recordSetup(root: string): void {
  writeIfChanged(lastSetupPath(root), setupText(root));
}
