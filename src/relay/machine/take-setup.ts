import { rmSync } from "node:fs";
import { promptFiles, SETUP_PATH, statePath } from "../../project/layout.ts";
import { placementText, readPlacement } from "../../project/placement.ts";
import { parseRoles, renderRoles, standardWorktree } from "../../protocol/formats/roles-tsv.ts";
import type { Step } from "../../store/journal/steps.ts";
import { PRIVATE, removeDurably, writeDurably } from "../../system/fs/durable.ts";
import { isFolder, readText } from "../../system/fs/read.ts";
import { isExecutable } from "../../system/programs.ts";
import { describeProblem } from "../../text/wording.ts";
import type { ItemOf } from "../wire.ts";

/** The home's files are only ever replaced by the home's, so they need no journal. Call with the queue locked. */
export function takeSetup(root: string, name: string, item: ItemOf<"setup">): Step[] {
  const { workers, config, start = readPlacement(root).joined?.start } = item;
  const { rows, problems } = parseRoles(item.table);
  if (problems[0] || !start)
    throw new Error(`the home's roles cannot be used: ${problems.map(describeProblem).join(" ")}`);
  const top = statePath(root, "fromHome");
  const files = new Map(item.files.map((file) => [file.path.join("/"), file]));
  for (const path of [SETUP_PATH, ...promptFiles(root)]) if (!files.has(path)) removeDurably(`${top}/${path}`);
  for (const [path, { text, isExecutable: isMeantToRun }] of files) {
    if (isFolder(`${top}/${path}`)) rmSync(`${top}/${path}`, { recursive: true });
    const isSame = readText(`${top}/${path}`) === text && isMeantToRun === isExecutable(`${top}/${path}`);
    if (!isSame) writeDurably(`${top}/${path}`, text, isMeantToRun ? 0o700 : PRIVATE);
  }
  const table = renderRoles(rows.map((row) => ({ ...row, path: standardWorktree(root, row) })));
  return [
    {
      do: "write",
      path: statePath(root, "placement"),
      text: placementText({ joined: { name, workers, config, start } }),
    },
    { do: "write", path: statePath(root, "roles"), text: table },
  ];
}
