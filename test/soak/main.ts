import { cleanUp } from "../support/scratch.ts";
import { soak } from "./soak.ts";

const [count = 10_000, seed = 1] = process.argv.slice(2).map(Number);
const { handoffs, sent, received, lost, doubled, completedUnseen, failures, kills, changes, daemon } = await soak(
  count,
  seed,
).finally(cleanUp);
const usage = ({ megabytes, openFiles }) => `${megabytes.toFixed(0)} MB, ${openFiles ?? "unknown"} open files`;
console.log(`${handoffs} handoffs; ${kills.commands} commands and ${kills.daemon} daemons killed; pools changed ${changes} times
copies sent ${sent}, received ${received}, lost ${lost}, doubled ${doubled}, completed without being shown ${completedUnseen}
the last daemon at its start: ${usage(daemon.atStart)}; at the end: ${usage(daemon.atEnd)}
other failures: ${failures.length}`);
for (const failure of failures.slice(0, 10)) console.error(failure);
process.exit(lost + doubled + completedUnseen + failures.length > 0 ? 1 : 0);
