// How a role's speed grows with its workers.

import { BINARY, launch, succeeded } from "../support/program.ts";
import { cleanUp, until } from "../support/scratch.ts";
import { linesOf, makeSwarm } from "../support/swarm.ts";
import { figure, GIT, measure, printTable, run } from "./timing.ts";

const TASKS = 16;
/** Far less than an agent takes, and enough that two cores are not what is measured. */
const WORK_MS = 4000;

async function secondsFor(workers) {
  const swarm = makeSwarm(["lead", `coder:${workers}`, "reviewer"]);
  swarm.configure({ wake: { enabled: false } });
  const daemon = await swarm.daemon();
  const names = swarm
    .ok("completions", "workers")
    .out.split("\n")
    .filter((name) => name.startsWith("coder"));
  const { promise: allDone, resolve } = Promise.withResolvers();
  let done = 0;
  const agent = async (name) => {
    const cwd = swarm.worktree(name);
    const call = async (...command) => succeeded(await launch(command, { cwd }).done).out;
    for (let printed = ""; ;) {
      if (!printed.includes("TASK_NAME")) printed = await call(BINARY, "claim", "--wait");
      const follow = (line) => call(BINARY, ...line.split(" ").slice(1));
      for (const line of linesOf(printed, "FIRST")) await follow(line);
      await Bun.sleep(WORK_MS);
      await call(GIT, "commit", "--allow-empty", "-qm", "Work");
      for (const line of linesOf(printed, "THEN")) printed = await follow(line);
      if (++done === TASKS) resolve();
    }
  };
  // They end when their waiting claims are killed.
  for (const name of names) agent(name).catch(() => {});
  await until(() => swarm.ok("status", "--json").json.roles[1].workers.every(({ in_claim }) => in_claim ?? true));
  const started = performance.now();
  for (let n = 0; n < TASKS; n++)
    await launch([BINARY, "submit", "--to", "coder", "--task", `t${n}`], { cwd: swarm.root }).done;
  await allDone;
  const seconds = (performance.now() - started) / 1000;
  daemon.kill();
  await cleanUp();
  return seconds;
}

/** Side by side, so that both see the same machine. */
function claims() {
  const swarms = [1, 64].map((workers) => [
    workers === 1 ? "coder" : `coder@${workers}`,
    makeSwarm(["lead", `coder:${workers}`]),
  ]);
  const sample = ([name, swarm]) => {
    swarm.note("lead", "coder");
    swarm.deliver();
    return [name, [run(swarm.worktree(name), "claim"), run(swarm.worktree(name), "complete")][0]];
  };
  return measure(swarms[0][1].worktree("coder"), 100, (n) =>
    Object.fromEntries((n % 2 ? swarms : swarms.toReversed()).map(sample)),
  );
}

export async function pools() {
  const [one, eight] = [await secondsFor(1), await secondsFor(8)];
  const { coder: alone, "coder@64": among } = await claims();
  printTable(
    "Pools",
    ["Work", "One worker", "Several", "Ratio"],
    [
      [
        `${TASKS} tasks of ${WORK_MS / 1000} s each, with 8 workers`,
        `${figure(one)} s`,
        `${figure(eight)} s`,
        `${(one / eight).toFixed(2)} times as fast`,
      ],
      [
        "`claim`, with 64 workers",
        `${figure(alone.ms)} ms`,
        `${figure(among.ms)} ms`,
        `${(among.ms / alone.ms).toFixed(2)} times as long`,
      ],
    ],
  );
}
