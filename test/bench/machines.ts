// Other machines, on loopback.

import { randomBytes } from "node:crypto";
import { HEARTBEAT_MS } from "../../src/relay/wire.ts";
import { readLink } from "../../src/store/links.ts";
import { hubPidOf, joined, makeHome, Pretender, withMachine } from "../support/machines.ts";
import { BINARY } from "../support/program.ts";
import { cleanUp, onCleanUp, read, until } from "../support/scratch.ts";
import { usageOf } from "../support/usage.ts";
import { figure, measure, printTable } from "./timing.ts";

/** From the start of `submit` at home until a `claim --wait` on the machine has printed it. */
async function journey(home, machine, worker, ...flags) {
  const isQuiet = () =>
    readLink(machine.root, "home").pending.length + readLink(machine.root, "home").claims.length === 0;
  await until(isQuiet);
  const waiting = Bun.spawn([BINARY, "claim", "--wait"], { cwd: machine.worktree(worker), stderr: "ignore" });
  await Bun.sleep(60);
  const started = performance.now();
  const sending = Bun.spawn([BINARY, "submit", "--to", worker, ...flags], { cwd: home.root, stdout: "ignore" });
  await waiting.stdout.getReader().read();
  const ms = performance.now() - started;
  await Promise.all([sending.exited, waiting.exited]);
  machine.okAs(worker, "complete");
  return { ms };
}

async function latencies() {
  const { home, gpu } = await withMachine(["coder"], ["lead", "coder"]);
  return measure(home.worktree("coder"), 60, async (n) => {
    const note = await journey(home, gpu, "coder", "--message", "Hello");
    home.commit("lead");
    return { note, handoff: await journey(home, gpu, "coder", "--task", `t${n}`) };
  });
}

const peakOf = ({ running }) => Number(/VmHWM:\s+(\d+)/.exec(read(`/proc/${running.pid}/status`))[1]) / 1024;

/** The commit goes from one machine to the home, and on to another, while a third gets notes. */
async function largeCommit() {
  const { home, gpu } = await withMachine(["coder"], ["lead", "coder", "qa", "other"]);
  const [mac, third] = await Promise.all(
    Object.entries({ mac: "qa", third: "other" }).map(([name, worker]) =>
      joined(home.invite(name, worker)).startDaemon(),
    ),
  );
  gpu.commit("coder", "large", randomBytes(200e6));
  const started = performance.now();
  gpu.send("coder", "qa", "large");
  const notes = [];
  while (mac.files("qa", "inbox/in_process").length === 0)
    notes.push((await journey(home, third, "other", "--message", "Hello")).ms);
  const seconds = (performance.now() - started) / 1000;
  return { seconds, notes: notes.sort((a, b) => a - b), peak: Math.max(...[home, gpu, mac].map(peakOf)) };
}

async function idleHome(count) {
  const home = await makeHome(["lead", `coder:${count}`]);
  for (const [index, name] of home.ok("completions", "workers").out.trim().split("\n").slice(1).entries()) {
    const workers = [{ name, state: "idle", isAway: false, wantsWork: true }];
    const machine = await Pretender.connect(home.invite(`m${index}`, name), { workers });
    const beat = setInterval(() => machine.report(), HEARTBEAT_MS);
    onCleanUp(() => clearInterval(beat));
  }
  await Bun.sleep(5000);
  const pids = [home.running.pid, hubPidOf(home.running.pid)];
  const before = pids.map(usageOf);
  await Bun.sleep(30_000);
  const heard = home
    .status()
    .machines.filter(({ last_heard }) => Date.now() - Date.parse(last_heard) < 1.5 * HEARTBEAT_MS);
  if (heard.length < count) throw new Error(`Only ${heard.length} machines were heard.`);
  return pids
    .map(usageOf)
    .map(({ cpuMs, megabytes }, index) => ({ percent: (cpuMs - before[index].cpuMs) / 300, megabytes }));
}

export async function machines() {
  const { note, handoff } = await latencies().finally(cleanUp);
  const { seconds, notes, peak } = await largeCommit().finally(cleanUp);
  const idle = await idleHome(100);
  const usage = ({ percent, megabytes }) => `${percent.toFixed(2)}% of a core, ${figure(megabytes)} MB`;
  printTable(
    "Other machines",
    ["Work", "Measured", "Target"],
    [
      [
        "A note, from `submit` until a waiting `claim` on the machine prints it",
        `${figure(note.ms)} ms, ${figure(note.g)} G`,
        "25 ms",
      ],
      ["A git handoff, the same", `${figure(handoff.ms)} ms, ${figure(handoff.g)} G`, "100 ms"],
      ["A commit of 200 MB, from a machine through the home to another", `${figure(seconds)} s`, ""],
      ["... the largest daemon's peak", `${figure(peak)} MB`, "150 MB"],
      [
        "... a third machine's notes meanwhile, median and slowest",
        `${figure(notes[notes.length >> 1])} and ${figure(notes.at(-1))} ms`,
        "",
      ],
      ["The idle home's daemon, with 100 simulated machines", usage(idle[0]), "2% with the hub"],
      ["... its hub", usage(idle[1]), ""],
    ],
  );
}
