// Every command, in both profiles, through each way in which it is called.
import { SCRIPT_NAMES } from "../../src/install/shims.ts";
import { BINARY, DENO } from "../support/program.ts";
import { age, write } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { figure, measure, printTable, timed } from "./timing.ts";

/** One task from its card to done, and every other command once. `time` runs and records a command. */
function round(swarm, n, time) {
  const task = `t${n}`;
  const isManaged = swarm.profile === "managed";
  const send = (role, to) => {
    const args = ["submit", "--to", to, "--task", task];
    swarm.commit(role);
    if (isManaged) time("submit, audit challenge", role, args);
    time("submit a git handoff", role, args);
    swarm.deliver();
  };
  time("task", "specifier", ["task", task]);
  time("daemon --once", "specifier", ["daemon", "--once"]);
  time("claim a note", "specifier", ["claim"]);
  send("specifier", "coder");
  time("approvals", "coder", ["approvals"]);
  time("reject", "coder", ["reject", task]);
  swarm.okAs("specifier", "claim");
  send("specifier", "coder");
  time("approve", "coder", ["approve", task]);
  swarm.as("specifier", "complete");
  swarm.deliver();
  time("claim a git handoff", "coder", ["claim"]);
  time("release", "coder", ["release"]);
  const [{ path, headers }] = swarm.okAs("coder", "claim", "--json").json.items;
  time("merge", "coder", ["merge", "specifier", headers.commit]);
  time("header", "coder", ["header", path, "task"]);
  time("complete, dropping a task", "coder", ["complete"]);
  time("retry a dropped task", "coder", ["retry", task]);
  swarm.okAs("coder", "claim");
  time("return", "coder", ["return", "--message", "No."]);
  time("cancel", "coder", ["cancel", task]);
  swarm.note("specifier", "coder");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  time("complete", "coder", ["complete"]);
  time("submit a note", "coder", ["submit", "--to", "specifier", "--message", "hi"]);
  const [queued] = [...swarm.names("coder", "outbox"), ...swarm.names("specifier", "outbox")];
  time("withdraw", "coder", ["withdraw", queued]);
  age(write(swarm.folder("coder", "failed/x.handoff"), "to: specifier\n\n"));
  time("retry", "coder", ["retry", "--all"]);
  swarm.ok("withdraw", "x.handoff");
  swarm.ok("board", "create", `by-hand-${n}`, "coder");
  time("board move", "coder", ["board", "move", `by-hand-${n}`, "done"]);
  for (const args of [
    ["board", "list"],
    ["board"],
    ["status"],
    ["log"],
    ["stats"],
    ["doctor"],
    ["init"],
    ["prompt"],
    ["aliases"],
  ])
    time(args.join(" "), "coder", args);
  time("trace", "coder", ["trace", task]);
  time("prune", "coder", ["prune", "--older-than", "0s"]);
  time("completions", "coder", ["completions", "bash"]);
  time("shims", "coder", ["shims", swarm.state("more-shims")]);
  for (const args of [["install"], ["uninstall"], ["daemon", "--detach"], ["stop"]])
    time(args.join(" "), "coder", args);
}

function column(profile, way) {
  const swarm = Object.assign(makeSwarm(["specifier", "coder"], { profile }), { profile });
  write(`${swarm.root}/swarmforge/scripts/swarm_handoff.sh`, "", 0o755);
  swarm.ok("shims", swarm.state("bin"));
  const commandFor = ([name, ...rest]) => {
    const script = Object.keys(SCRIPT_NAMES).find((known) => SCRIPT_NAMES[known] === name);
    return way === "shim" && script
      ? [swarm.state(`bin/${script}`), ...rest]
      : [...(way === "Deno" ? DENO : [BINARY]), name, ...rest];
  };
  return measure(swarm.worktree("coder"), way === "Deno" ? 5 : 15, (n) => {
    const times = {};
    round(swarm, n, (label, role, args) => {
      const command = commandFor(args);
      const result = timed(command, swarm.worktree(role));
      if (way !== "shim" || command[0] !== BINARY) times[label] = result;
    });
    return times;
  });
}

export async function commands() {
  const columns = {};
  for (const way of ["direct", "shim", "Deno"])
    for (const profile of ["basic", "managed"]) columns[`${profile}, ${way}`] = await column(profile, way);
  const rows = Object.keys(columns["managed, direct"]).map((name) => [
    name,
    ...Object.values(columns).map((results) => figure(results[name]?.g)),
  ]);
  printTable("Every command, in G", ["Command", ...Object.keys(columns)], rows);
}
