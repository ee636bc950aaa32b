import { readdirSync, readFileSync } from "node:fs";
import { until } from "../../support/scratch.ts";

function describe(pid) {
  try {
    const read = (file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
    const [state, parent] = read("stat").split(") ").at(-1).split(" ");
    if (state === "Z") return [];
    return { pid: Number(pid), parent: Number(parent), env: read("environ").split("\0") };
  } catch {
    // It has ended, or is another user's.
    return [];
  }
}

/** The pids of all that runs with a test's HOME, and their descendants. A server that detached itself still has it. */
export function processesOf(home) {
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap(describe);
  const pids = new Set(all.filter(({ env }) => env.includes(`HOME=${home}`)).map(({ pid }) => pid));
  for (const ours of pids) for (const { pid, parent } of all) if (parent === ours) pids.add(pid);
  return [...pids];
}

/** Looks again after each round, since a dying process may start another. */
export const endProcessesOf = (home) =>
  until(() => {
    const pids = processesOf(home);
    for (const pid of pids) {
      try {
        process.kill(pid, "SIGKILL");
      } catch (error) {
        if (error.code !== "ESRCH") throw error;
      }
    }
    return pids.length === 0;
  });
