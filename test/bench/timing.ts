import { execFileSync } from "node:child_process";
import { BINARY, ENV, exec } from "../support/program.ts";

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** One whole process, from spawn to exit. */
export function timed(command, cwd, { codes = [0], env } = {}) {
  const started = performance.now();
  const { exitCode, stderr, resourceUsage } = Bun.spawnSync(command, {
    cwd,
    env: { ...ENV, ...env },
    stdin: "ignore",
    stdout: "ignore",
  });
  const ms = performance.now() - started;
  if (!codes.includes(exitCode)) throw new Error(`${command.join(" ")} exited with ${exitCode}\n${stderr}`);
  return { ms, megabytes: resourceUsage.maxRSS / (resourceUsage.maxRSS > 2 ** 22 ? 2 ** 20 : 2 ** 10) };
}

export const run = (cwd, ...args) => timed([BINARY, ...args], cwd);

/** Linux counts a parent's memory in its child's peak, so this runs the command from a small process. */
export function runApart(cwd, ...args) {
  const script = `console.log(JSON.stringify(require(${JSON.stringify(import.meta.path)}).run(...${JSON.stringify([cwd, ...args])})))`;
  return JSON.parse(execFileSync(process.execPath, ["-e", script], { encoding: "utf8" }));
}

export const GIT = Bun.which("git");

/**
 * The median of each named time that `sample` gives, in milliseconds and in G. G is `git rev-parse HEAD` in a
 * linked worktree, timed between the samples, so that both see the same machine.
 */
export async function measure(worktree, runs, sample) {
  // Otherwise the first syncs would also pay for writing out the set-up, and for deleting the last one.
  exec(["sync"]);
  await Bun.sleep(1000);
  const [samples, gs] = [[], []];
  for (let index = -1; index < runs; index++) {
    const times = await sample(index + 1);
    for (let n = 0; n < Math.ceil(30 / runs); n++) gs.push(timed([GIT, "rev-parse", "HEAD"], worktree).ms);
    // The first run only warms the caches.
    if (index >= 0) samples.push(times);
  }
  const results = Object.keys(samples[0]).map((name) => {
    const ms = median(samples.map((times) => times[name].ms));
    return [name, { ms, g: ms / median(gs), megabytes: Math.max(...samples.map((times) => times[name].megabytes)) }];
  });
  return Object.fromEntries(results);
}

export const figure = (value) => (value === undefined ? "" : value.toFixed(value < 100 ? 1 : 0));

export function printTable(title, titles, rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  console.log(
    [
      `\n### ${title}\n`,
      line(titles),
      line(titles.map((_, index) => (index === 0 ? "---" : "--:"))),
      ...rows.map(line),
    ].join("\n"),
  );
}
