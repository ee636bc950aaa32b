// Tasks with real commits pass through pools that span three hosts, while daemons, the hub and the network fail.

import { existsSync } from "node:fs";
import { readLink } from "../../src/store/links.ts";
import { Host, hubPidOf } from "../support/machines.ts";
import { ENV, exec, git, launch, PROGRAM, succeeded } from "../support/program.ts";
import { onCleanUp, scratchFolder, until, write } from "../support/scratch.ts";
import { headersOf, makeSwarm } from "../support/swarm.ts";

export const LENT = { east: ["coder@2", "qa@2"], west: ["coder@3", "qa"] };
/** Debian's libfaketime, which sets a process's clock. */
export const FAKE_CLOCK = ["x86_64", "aarch64"]
  .map((arch) => `/usr/lib/${arch}-linux-gnu/faketime/libfaketimeMT.so.1`)
  .find(existsSync);
const IN_FLIGHT = 8;

/** Each task makes three git handoffs. `longestCutMs` bounds a partition, and `gapMs` the time between faults. */
export async function soakMachines(network, { tasks, seed, profile, longestCutMs, gapMs }) {
  let throws = 0;
  const random = (below) => Number(Bun.hash(`${seed} ${throws++}`) % BigInt(below));
  const folder = scratchFolder();
  const hosts = { home: new Host(makeSwarm(["lead", "coder:3", "qa:2:batch"], { profile }).root) };
  const { home } = hosts;
  home.configure({ profile, wake: { enabled: false } });
  const offBy = (FAKETIME) => ({ LD_PRELOAD: FAKE_CLOCK, FAKETIME, FAKETIME_DONT_FAKE_MONOTONIC: "1" });
  const envs = { east: offBy("+1h"), west: offBy("-1h") };
  const daemons = {};
  const startDaemon = (name) => {
    daemons[name] = launch([...network.inside(name), ...PROGRAM, "daemon"], { cwd: hosts[name].root, env: envs[name] });
  };
  startDaemon("home");
  await until(() => home.status().daemon.running);
  home.ok("hub", "start", ...network.flags);
  for (const [name, workers] of Object.entries(LENT)) {
    hosts[name] = new Host(`${folder}/${name}`);
    const token = write(`${folder}/${name}.token`, home.invite(name, ...workers));
    const joining = [
      "sh",
      "-c",
      'exec "$@" <"$0"',
      token,
      ...network.inside(name),
      ...PROGRAM,
      "join",
      hosts[name].root,
    ];
    succeeded(await launch(joining, { env: envs[name] }).done);
    startDaemon(name);
  }

  const [failures, faults, worked] = [[], {}, []];
  let [isRunning, isFaulty, made, finished] = [true, true, 0, 0];
  onCleanUp(() => ([isRunning, isFaulty] = [false, false]));
  const run = async (name, cwd, command) => {
    const child = Bun.spawn(command, { cwd, env: { ...ENV, ...envs[name] }, stderr: "pipe" });
    const [out, err, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    if (code !== 0 && isRunning) failures.push(`${cwd}: ${command.slice(1).join(" ")}: ${out}${err}`);
    return out;
  };

  async function agent(name, worker) {
    const cwd = hosts[name].worktree(worker);
    const call = async (...args) => JSON.parse((await run(name, cwd, [...PROGRAM, ...args, "--json"])) || "{}");
    const obey = (line) => call(...line.split(" ").slice(1));
    while (isRunning && failures.length === 0) {
      const { items = [], first_commands, then_commands } = await call("claim", "--wait", "--timeout", "1");
      if (items.length === 0) continue;
      for (const line of first_commands) await obey(line);
      const names = items.flatMap(({ headers }) => [headers.task, ...JSON.parse(headers.carries ?? "[]")]);
      if (then_commands.some((line) => line.includes(" submit "))) {
        for (const task of names.map((key) => key.replace(/^\d+T\d+Z-/, ""))) {
          worked.push(`${task}-${worker.split("@")[0]}`);
          write(`${cwd}/work/${task.slice(-2)}/${worked.at(-1)}`, `${worker}\n`);
        }
        await run(name, cwd, ["git", "add", "work"]);
        await run(name, cwd, ["git", "commit", "-qm", "Work"]);
      } else finished += names.length;
      for (const line of then_commands) if ((await obey(line)).status === "AUDIT_REQUIRED") await obey(line);
    }
  }

  async function operator() {
    for (; made < tasks && failures.length === 0; made++) {
      await until(() => made - finished < IN_FLIGHT || failures.length > 0, 180_000);
      await run("home", home.root, [...PROGRAM, "task", `t${made}`]);
    }
  }

  const wipe = (how) =>
    launch([
      ...network.inside("home"),
      process.execPath,
      `${import.meta.dir}/wipe-hub.ts`,
      home.root,
      how,
      ...Object.keys(LENT),
    ]).done;
  const restart = async (name) => {
    daemons[name].kill("SIGKILL");
    await daemons[name].done;
    startDaemon(name);
    return true;
  };
  const cuts = new Map();
  /** Each says whether it struck. */
  const FAULTS = {
    "home daemons killed": () => restart("home"),
    "east daemons killed": () => restart("east"),
    "west daemons killed": () => restart("west"),
    "hubs killed": async () => process.kill(hubPidOf(daemons.home.pid), "SIGKILL"),
    "stores wiped": async () => (await wipe(random(2) ? "purge" : "delete")).code === 0,
    partitions() {
      const machine = Object.keys(LENT)[random(2)];
      if (cuts.size > 0) return false;
      network.partition(machine, true);
      const healing = Bun.sleep(random(longestCutMs)).then(() => {
        network.partition(machine, false);
        cuts.delete(machine);
      });
      return Boolean(cuts.set(machine, healing));
    },
  };
  async function saboteur() {
    for (let turn = random(6); isFaulty; turn++) {
      await Bun.sleep(random(2 * gapMs));
      const kind = Object.keys(FAULTS)[turn % 6];
      if (await (async () => FAULTS[kind]())().catch(() => false)) faults[kind] = (faults[kind] ?? 0) + 1;
    }
    await Promise.all(cuts.values());
  }

  const placed = [["home", ["lead", "coder"]], ...Object.entries(LENT)];
  const others = [saboteur(), ...placed.flatMap(([name, workers]) => workers.map((worker) => agent(name, worker)))];
  await operator();
  isFaulty = false;
  const links = Object.keys(LENT).flatMap((name) => [
    [home.root, name],
    [hosts[name].root, "home"],
  ]);
  const isOver = () =>
    finished >= tasks &&
    links.every((link) => readLink(...link).pending.length + readLink(...link).claims.length === 0);
  await until(() => failures.length > 0 || isOver(), 180_000);
  isRunning = false;
  await Promise.all(others);

  const owed = Array.from({ length: tasks }, (_, index) =>
    ["lead", "coder", "qa"].map((role) => `t${index}-${role}`),
  ).flat();
  const onRoot = new Set(
    git(home.root, "ls-tree", "-r", "--name-only", "HEAD")
      .split("\n")
      .map((path) => path.split("/").at(-1)),
  );
  const sent = ["lead", "coder", "qa"]
    .flatMap((role) => home.files(role, "sent").map(headersOf))
    .filter(({ commit }) => commit);
  for (const [name, host] of Object.entries(hosts)) {
    const check = exec(["git", "fsck", "--connectivity-only", "--no-dangling"], { cwd: host.root });
    if (check.code !== 0) failures.push(`${name}: ${check.out}${check.err}`);
    const { findings } = JSON.parse(exec([...PROGRAM, "doctor", "--json"], { cwd: host.root, env: envs[name] }).out);
    const odd = findings.filter(({ severity, code }) => severity === "error" || code === "set-aside");
    failures.push(...odd.map(({ code, path, message }) => `${name}: ${code} ${path} ${message}`));
  }
  const skews = Object.keys(LENT).map((name) =>
    Math.round((Date.parse(hosts[name].log().slice(0, 24)) - Date.parse(home.log().slice(0, 24))) / 3_600_000),
  );
  return {
    handoffs: sent.length,
    remote: sent.filter(({ sent_by }) => Object.values(LENT).flat().includes(sent_by)).length,
    lost:
      owed.filter((file) => !onRoot.has(file)).length +
      Object.values(home.tasks()).filter((state) => state !== "done").length,
    doubled: worked.length - new Set(worked).size + (finished - Math.min(finished, tasks)),
    skews,
    faults,
    failures,
  };
}
