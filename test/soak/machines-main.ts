import { SILENCE_MS } from "../../src/relay/wire.ts";
import { cleanUp } from "../support/scratch.ts";
import { LENT, soakMachines } from "./machines.ts";
import { namespaces } from "./network.ts";

const [tasks = 860, seed = 1] = process.argv.slice(2).map(Number);
const settings = { tasks, seed, profile: process.env.SWARMFORGE_PROFILE, longestCutMs: SILENCE_MS + 3000, gapMs: 1500 };
const { handoffs, remote, lost, doubled, skews, faults, failures } = await (async () =>
  soakMachines(namespaces(Object.keys(LENT)), settings))().finally(cleanUp);
const counts = Object.entries(faults).map(([kind, count]) => `${count} ${kind}`);
console.log(`${tasks} tasks; ${handoffs} git handoffs, ${remote} of them from machines whose clocks were ${skews.join(" and ")} h off
${counts.sort((a, b) => a.split(" ")[1].localeCompare(b.split(" ")[1])).join(", ")}
lost ${lost}, doubled ${doubled}, other failures: ${failures.length}`);
for (const failure of failures.slice(0, 10)) console.error(failure);
process.exit(lost + doubled + failures.length > 0 ? 1 : 0);
