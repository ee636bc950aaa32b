// Whatever stops an agent, its mail and its work go on.

import { expect } from "bun:test";
import { foregroundOf, processTable, signal } from "../../src/system/processes.ts";
import { eachAgent, LiveSwarm } from "./live-swarm.ts";

/** The coder claims a note, and then the model answers with `reply` until `swarm.lift` is called. */
async function interruptWork(swarm, reply) {
  let isOn = true;
  swarm.lift = () => (isOn = false);
  swarm.model.script = (request) =>
    isOn && swarm.files("coder", "inbox/in_process").length > 0 ? reply : swarm.follower.script(request);
  await swarm.mail();
  await swarm.waitFor(
    swarm.coder,
    () => swarm.coder.requests().some((request) => request.reply === reply),
    "the claim",
  );
}

eachAgent("after Escape it is idle, and is woken", async (cli, way) => {
  const swarm = await LiveSwarm.withCoder(cli, way);
  const { coder } = swarm;
  await coder.prompt("Tell me a long story", { stream: new Promise(() => {}) });
  await swarm.reaches(coder, "busy");
  await coder.sees("Streaming");
  await coder.interrupt();
  await swarm.reaches(coder, "idle");
  for (const count of [1, 2]) {
    await swarm.mail();
    await swarm.completed(count);
  }
});

eachAgent("it goes on with its work after a usage limit that lasts and then lifts", async (cli, way) => {
  const swarm = await LiveSwarm.withCoder(cli, way, { wake: { retrySeconds: 1 } });
  const { coder } = swarm;
  await interruptWork(swarm, { limit: true });
  if (cli.dialogs.quota) {
    // Its limit is a question, which is for a person to answer.
    await swarm.reaches(coder, "asking");
    swarm.lift();
    await coder.dismiss(cli.dialogs.quota);
  } else {
    await swarm.reaches(coder, "limited");
    await swarm.logged(/wake coder limited attempt 3/);
    swarm.lift();
  }
  await swarm.completed(1, 120_000);
  await swarm.reaches(coder, "idle");
});

eachAgent("a killed agent's successor is woken for its work", async (cli, way) => {
  const swarm = await LiveSwarm.withCoder(cli, way);
  const { coder } = swarm;
  await coder.prompt("Remember the word quince");
  await swarm.settled(coder);
  await interruptWork(swarm, { stream: new Promise(() => {}) });
  await swarm.reaches(coder, "busy");
  const panePid = Number(coder.tmux("display-message", "-p", "#{pane_pid}"));
  for (const { pid } of foregroundOf(await processTable(), panePid).reverse()) signal(pid, "SIGKILL");
  const since = performance.now();
  swarm.lift();
  if (way === "launcher") {
    await swarm.reaches(coder, "gone");
    swarm.startAgain();
  }
  await swarm.completed(1);
  const wake = coder.wakes().find(({ at }) => at > since);
  expect(wake.fresh).toContain("unfinished work");
  expect(wake.all.includes("quince")).toBe(way === "up");
});

eachAgent("idle with its work, it is woken once and is then a stall", async (cli, way) => {
  const swarm = await LiveSwarm.withCoder(cli, way, { wake: { idleMinutes: 0.1 } });
  const { coder } = swarm;
  await interruptWork(swarm, { say: "Shall I use Postgres?" });
  await swarm.logged(/wake coder idle-work/);
  const stall = await swarm.waitFor(
    coder,
    async () => {
      const found = (await swarm.status()).stalls.find(({ code }) => code === "work-stalled");
      return coder.wakes().length === 2 && found?.last_lines.join().includes("Postgres") && found;
    },
    "the stall",
  );
  expect([stall.role, coder.wakes()[1].fresh]).toEqual(["coder", expect.stringContaining("keep waiting")]);
});
