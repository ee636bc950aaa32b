import { rmSync, watch } from "node:fs";
import { launchable, withStandIn } from "../support/launched.ts";
import { BINARY, CHECKOUT, ENV, exec, succeeded } from "../support/program.ts";
import { scratchFolder, until, write } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";
import { usageOf } from "../support/usage.ts";
import { figure, GIT, measure, printTable, run, timed } from "./timing.ts";

const ROLES = ["lead", "coder", "reviewer"];
const NOTE = ["submit", "--to", "reviewer", "--message", "hello"];

function emptyBinary() {
  const source = write(`${scratchFolder()}/empty.ts`, "");
  succeeded(
    exec(
      [
        process.execPath,
        "build",
        source,
        "--compile",
        "--bytecode",
        "--format=esm",
        "--trim",
        "--outfile",
        `${source}.bin`,
      ],
      { cwd: CHECKOUT },
    ),
  );
  return `${source}.bin`;
}

/** Linux caches a file that it has read back from disk in smaller pieces than a fresh copy. */
function evictedBinary() {
  const copy = `${scratchFolder()}/swarmforge`;
  succeeded(exec(["sh", "-c", 'cp "$0" "$1" && sync && dd if="$1" iflag=nocache count=0', BINARY, copy]));
  return copy;
}

function smallCommands() {
  const [swarm, empty] = [makeSwarm(ROLES), emptyBinary()];
  const evicted = process.platform === "linux" ? evictedBinary() : undefined;
  const [coder, reviewer] = [swarm.worktree("coder"), swarm.worktree("reviewer")];
  swarm.commit("coder");
  return measure(coder, 100, (n) => {
    const times = {
      "an empty Bun binary": timed([empty], coder),
      "`swarmforge --version`": run(coder, "--version"),
      "the `git status` that a git handoff runs": timed(
        [GIT, "--no-optional-locks", "status", "--porcelain=v2", "--branch"],
        coder,
      ),
      "submit a note": run(coder, ...NOTE),
      ...(evicted && { "`--version`, once the binary is read back from disk": timed([evicted, "--version"], coder) }),
    };
    swarm.deliver();
    Object.assign(times, { claim: run(reviewer, "claim"), complete: run(reviewer, "complete") });
    times["submit a git handoff (`basic`)"] = run(coder, "submit", "--to", "reviewer", "--task", `t${n}`);
    swarm.deliver();
    for (const command of ["claim", "complete"]) run(reviewer, command);
    return times;
  });
}

/** From the start of a submit until `event` happens. */
async function latency(swarm, event) {
  const started = performance.now();
  const submit = Bun.spawn([BINARY, ...NOTE], { cwd: swarm.worktree("coder"), env: ENV, stdout: "ignore" });
  await event;
  const ms = performance.now() - started;
  await submit.exited;
  return { ms };
}

function nextChange(path, matters = () => true) {
  return new Promise((resolve) => {
    const watcher = watch(path, (_, name) => matters(name) && resolve(watcher.close()));
  });
}

async function latencies() {
  const swarm = makeSwarm(ROLES);
  const reviewer = swarm.worktree("reviewer");
  const finish = () => ["claim", "complete"].map((command) => run(reviewer, command));
  swarm.configure({ wake: { enabled: false } });
  await swarm.daemon();
  const results = await measure(reviewer, 60, async () => {
    const arrival = await latency(
      swarm,
      nextChange(swarm.folder("reviewer", "inbox/new"), (name) => name.endsWith(".handoff")),
    );
    finish();
    const claim = Bun.spawn([BINARY, "claim", "--wait"], { cwd: reviewer, env: ENV });
    await Bun.sleep(30);
    const printed = await latency(swarm, claim.stdout.getReader().read());
    await claim.exited;
    finish();
    return { "submit until the copy is in the inbox": arrival, "submit until `claim --wait` prints the task": printed };
  });
  if (NO_TMUX) return results;

  const tmux = new Tmux(swarm);
  const pane = await tmux.prompt("swarmforge-reviewer");
  swarm.configure({});
  const wakes = await measure(reviewer, 9, async (n) => {
    // A pane with recent output is first watched for stillness.
    await Bun.sleep(3000);
    const typed = await latency(swarm, nextChange(`${tmux.folder}/swarmforge-reviewer.log`));
    await until(() => pane.submitted().length > n);
    finish();
    return { "submit until the wake's text is in the pane": typed };
  });
  return { ...results, ...wakes };
}

async function drain() {
  const swarm = makeSwarm(ROLES);
  const coder = swarm.worktree("coder");
  const pane = NO_TMUX ? undefined : await new Tmux(swarm).prompt("swarmforge-reviewer");
  const runs = 7;
  const results = await measure(coder, runs, async () => {
    for (let n = 0; n < 200; n++) run(coder, ...NOTE);
    const last = swarm.names("coder", "outbox").at(-1);
    const done = nextChange(swarm.folder("coder", "sent"), (name) => name === last);
    const started = performance.now();
    const daemon = Bun.spawn([BINARY, "daemon"], { cwd: swarm.root, env: ENV });
    await done;
    const ms = performance.now() - started;
    await Bun.sleep(1200);
    daemon.kill();
    await daemon.exited;
    for (const path of swarm.files("reviewer", "inbox/new")) rmSync(path);
    return { "daemon starts and drains 200 handoffs": { ms } };
  });
  return { results, wakes: pane && pane.submitted().length / (runs + 1) };
}

async function idleUsage(pid) {
  await Bun.sleep(10_000);
  const [before, seconds] = [usageOf(pid), 30];
  await Bun.sleep(seconds * 1000);
  const after = usageOf(pid);
  return `over ${seconds} s, ${((after.cpuMs - before.cpuMs) / seconds / 10).toFixed(3)}% CPU, ${figure(after.megabytes)} MB resident.`;
}

async function idleDaemon(roles, held = 0) {
  const swarm = makeSwarm(Array.from({ length: roles }, (_, n) => `role${n}`));
  for (let n = 0; n < held; n++)
    write(
      swarm.folder("role0", `pending_approval/${n}.handoff`),
      `from: role0\nto: role1\ntype: git_handoff\ntask: t${n}\n\n`,
    );
  return `Idle daemon, ${roles} roles and ${held} held: ${await idleUsage((await swarm.daemon()).pid)}`;
}

async function idleWithAgents(workers) {
  const swarm = withStandIn(makeSwarm(["lead", `coder:${workers - 1}`]), ["sh", "-c", 'printf "> "; exec cat']);
  swarm.ok("init", "--agent", "stand-in");
  const { daemon, workers: started } = swarm.ok("up", "--json").json;
  if (!started.every(({ state }) => state === "idle")) throw new Error("Not every agent is idle.");
  return () => idleUsage(daemon).then((usage) => `Idle daemon, ${workers} workers with agents: ${usage}`);
}

export async function targets() {
  const drained = await drain();
  const results = { ...(await smallCommands()), ...(await latencies()), ...drained.results };
  const { ms, g } = results.claim;
  printTable(
    "Targets",
    ["Work", "ms", "G"],
    [
      ["`git rev-parse HEAD`", (ms / g).toFixed(2), "1"],
      ...Object.entries(results).map(([name, result]) => [name, figure(result.ms), figure(result.g)]),
    ],
  );
  console.log(`\nWakes per drain: ${drained.wakes ?? "not measured without tmux"}.`);
}

/** With stand-in agents, which start at once. */
async function launched() {
  const swarm = launchable(ROLES, "project");
  const time = (name) => timed([BINARY, name], swarm.root, { env: swarm.env });
  const results = await measure(swarm.worktree("coder"), 5, () => ({
    up: time("up"),
    again: time("up"),
    down: time("down"),
  }));
  const [up, again, down] = Object.values(results).map(({ ms }) => ms.toFixed(0));
  return `With 3 agents: up ${up} ms, up again ${again} ms, down ${down} ms.`;
}

export async function idle() {
  if (!NO_TMUX) console.log(`\n${await launched()}`);
  const withAgents = NO_TMUX ? [] : [await idleWithAgents(3), await idleWithAgents(64)];
  const lines = [idleDaemon(3), idleDaemon(64), idleDaemon(3, 10_000), ...withAgents.map((watch) => watch())];
  console.log((await Promise.all(lines)).join("\n"));
}
