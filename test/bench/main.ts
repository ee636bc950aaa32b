import { cpus } from "node:os";
import { cleanUp } from "../support/scratch.ts";
import { commands } from "./commands.ts";
import { machines } from "./machines.ts";
import { mcp } from "./mcp.ts";
import { pools } from "./pools.ts";
import { history, scale } from "./scale.ts";
import { strain } from "./strain.ts";
import { idle, targets } from "./targets.ts";

const SECTIONS = { targets, mcp, strain, pools, machines, idle, history, commands, scale };
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = wanted.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown) {
  console.error(`There is no section '${unknown}'. The sections: ${Object.keys(SECTIONS).join(", ")}.`);
  process.exit(1);
}

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${process.platform}, Bun ${Bun.version}. Medians of whole processes.`,
);
for (const name of wanted) await SECTIONS[name]().finally(cleanUp);
