// Through the SDK's client, from the call until its result.

import { watch } from "node:fs";
import { mcpIn } from "../support/mcp.ts";
import { until } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { figure, measure, printTable } from "./timing.ts";

const NOTE = { to: "reviewer", message: "hello" };

async function timeOf(action) {
  const started = performance.now();
  const { isError, text } = (await action()) ?? {};
  if (isError) throw new Error(text);
  return { ms: performance.now() - started };
}

export async function mcp() {
  const swarm = makeSwarm();
  swarm.configure({ wake: { enabled: false } });
  const folder = swarm.worktree("coder");
  const [coder, reviewer] = await Promise.all([folder, swarm.worktree("reviewer")].map((cwd) => mcpIn(cwd)));
  swarm.commit("coder");
  const calls = await measure(folder, 150, async (n) => {
    const times = { "A note": await timeOf(() => coder.call("submit", NOTE)) };
    swarm.deliver();
    times.Claim = await timeOf(() => reviewer.call("claim"));
    times.Complete = await timeOf(() => reviewer.call("complete"));
    times["A git handoff"] = await timeOf(() => coder.call("submit", { to: "reviewer", task: `t${n}` }));
    swarm.deliver();
    for (const name of ["claim", "complete"]) await reviewer.call(name);
    return { ...times, Status: await timeOf(() => coder.call("status")) };
  });
  await swarm.daemon();
  const journey = await measure(folder, 150, async () => {
    const waiting = reviewer.call("claim", { wait: true });
    await Bun.sleep(10);
    const time = await timeOf(() => Promise.all([waiting, coder.call("submit", NOTE)]));
    await reviewer.call("complete");
    return { "From a send until a waiting claim returns": time };
  });
  const burst = await measure(folder, 7, async () => {
    const count = swarm.files("reviewer", "inbox/new").length + 200;
    const arrived = new Set();
    const { promise, resolve } = Promise.withResolvers();
    const watcher = watch(
      swarm.folder("reviewer", "inbox/new"),
      (_, name) => name.endsWith(".handoff") && arrived.add(name).size === 200 && resolve(),
    );
    const time = await timeOf(async () => {
      for (let n = 0; n < 200; n++) await coder.call("submit", NOTE);
      await promise;
    });
    watcher.close();
    await until(() => swarm.files("reviewer", "inbox/new").length === count);
    return { "Send and deliver 200": time };
  });
  const rows = Object.entries({ ...calls, ...journey, ...burst }).map(([name, { ms, g }]) => [
    name,
    figure(ms),
    figure(g),
  ]);
  printTable("Over MCP", ["Work", "ms", "G"], rows);
}
