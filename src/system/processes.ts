import { readFileSync, readlinkSync } from "node:fs";
import { runChild } from "./child.ts";
import { bestEffort, errorCode } from "./failure.ts";

const PS_DEADLINE_MS = 3000;

async function ps(args: string[]): Promise<string> {
  return (await runChild("/bin/ps", args, { deadlineMs: PS_DEADLINE_MS, env: {} })).stdout;
}

export interface RunningProgram {
  /** Its arguments, joined by spaces. */
  line: string;
  /** Where the system tells. */
  cwd?: string;
}

/** Linux images often lack `ps`, and macOS has no /proc. */
export async function runningProgram(pid: number): Promise<RunningProgram | undefined> {
  const linux = process.platform === "linux";
  const line = linux
    ? bestEffort(() => readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " "))
    : await ps(["-ww", "-o", "args=", "-p", `${pid}`]);
  if (!line?.trim()) return undefined;
  return { line: line.trim(), cwd: linux ? bestEffort(() => readlinkSync(`/proc/${pid}/cwd`)) : undefined };
}

/** The command lines of the processes that a terminal's input goes to. Empty where `ps` is missing. */
export async function foregroundOf(tty: string): Promise<string[]> {
  const rows = await ps(["-ww", "-o", "pgid=", "-o", "tpgid=", "-o", "args=", "-t", tty.replace("/dev/", "")]);
  return [...rows.matchAll(/^ *(\d+) +\1 +(.*)$/gm)].map(([, , line = ""]) => line);
}

export function signal(pid: number, name: "SIGTERM" | "SIGKILL"): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (errorCode(error) !== "ESRCH") throw error;
  }
}

/** The program and arguments that run this same swarmforge: the binary, or a runtime with the source. */
export function selfCommand(): [program: string, ...args: string[]] {
  const script = process.argv[1] ?? "";
  if (script.startsWith("/$bunfs/")) return [process.execPath];
  return "Deno" in globalThis ? [process.execPath, "run", "-A", script] : [process.execPath, script];
}
