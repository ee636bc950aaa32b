// Projects in which one thing has grown large.

import { mkdirSync, writeFileSync } from "node:fs";
import { addHistory } from "../support/history.ts";
import { exec, git, succeeded } from "../support/program.ts";
import { cleanUp } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";
import { figure, measure, printTable, run } from "./timing.ts";

async function longQueue() {
  const swarm = makeSwarm();
  swarm.configure({ wake: { enabled: false } });
  const [coder, reviewer] = ["coder", "reviewer"].map((role) => swarm.worktree(role));
  addHistory(swarm, { from: "coder", to: "reviewer", count: 10_000, folder: "new", isNote: true });
  const doctor = await measure(coder, 9, () => ({ "`doctor`, with their originals in `sent/`": run(coder, "doctor") }));
  const commands = await measure(coder, 40, (n) => {
    const times = {
      "That sender's git handoff": run(coder, "submit", "--to", "reviewer", "--task", `t${n}`, "--priority", "90"),
      "`claim`": run(reviewer, "claim"),
    };
    run(reviewer, "release");
    swarm.deliver();
    return { ...times, "`status`": run(reviewer, "status") };
  });
  return Object.entries({ ...commands, ...doctor }).map(([name, { ms, g }]) => [
    `10,000 notes waiting: ${name}`,
    figure(ms),
    `${figure(g)} G`,
  ]);
}

async function retryAll() {
  const swarm = makeSwarm();
  const [failed, outbox] = ["failed", "outbox"].map((name) => swarm.folder("coder", name));
  const sample = (count) => {
    for (let n = 0; n < count; n++) {
      writeFileSync(`${failed}/${n}.handoff`, "from: coder\nto: reviewer\n\nHello\n");
      writeFileSync(`${failed}/${n}.handoff.error`, "a reason\n");
    }
    exec(["sync"]);
    const time = run(swarm.root, "retry", "--all");
    succeeded(exec(["find", outbox, "-type", "f", "-delete"]));
    return time;
  };
  const { few, many } = await measure(swarm.worktree("coder"), 3, () => ({ few: sample(1000), many: sample(10_000) }));
  return [["`retry --all` of 10,000", figure(many.ms), `${figure(many.ms / few.ms)} times that of 1,000`]];
}

function largeTree() {
  const [small, large] = [makeSwarm(["lead", "coder"]), makeSwarm(["lead", "coder"])];
  for (let n = 0; n < 50_000; n++) {
    if (n % 500 === 0) mkdirSync(`${large.root}/d${n / 500}`);
    writeFileSync(`${large.root}/d${Math.floor(n / 500)}/f${n}`, `${n % 1000}\n`);
  }
  git(large.root, "add", ".");
  git(large.root, "commit", "-qm", "Many files");
  succeeded(exec(["sh", "-c", "find d* -type f -exec touch -d '1 hour ago' {} +"], { cwd: large.root }));
  const times = (swarm) =>
    [1, 2, 3, 4, 5, 6].map((n) => run(swarm.root, "submit", "--to", "coder", "--task", `t${n}`).ms);
  const middle = (all) => all.slice(1).sort((a, b) => a - b)[2];
  const [usual, [first, ...rest]] = [middle(times(small)), times(large)];
  const row = (name, ms) => [
    `\`submit\` in 50,000 files whose times have changed: ${name}`,
    figure(ms),
    `${figure(ms / usual)} times an empty tree's`,
  ];
  return [row("the first", first), row("later ones", middle([first, ...rest]))];
}

export async function strain() {
  const rows = [];
  for (const section of [longQueue, retryAll, largeTree]) {
    rows.push(...(await section()));
    await cleanUp();
  }
  printTable("Under strain", ["Work", "ms", "Ratio"], rows);
}
