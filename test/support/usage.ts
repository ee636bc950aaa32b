import { existsSync, readdirSync } from "node:fs";
import { exec } from "./program.ts";
import { read, readIfStillThere } from "./scratch.ts";

/** A running process's resident megabytes, open files and CPU milliseconds. The last two need Linux. */
export function usageOf(pid) {
  if (!existsSync("/proc")) return { megabytes: Number(exec(["ps", "-o", "rss=", "-p", `${pid}`]).out) / 1024 };
  const threads = readdirSync(`/proc/${pid}/task`).map((thread) =>
    Number(readIfStillThere(`/proc/${pid}/task/${thread}/schedstat`)?.split(" ")[0] ?? 0),
  );
  return {
    megabytes: Number(/VmRSS:\s+(\d+)/.exec(read(`/proc/${pid}/status`))[1]) / 1024,
    openFiles: readdirSync(`/proc/${pid}/fd`).length,
    cpuMs: threads.reduce((sum, nanoseconds) => sum + nanoseconds, 0) / 1e6,
  };
}
