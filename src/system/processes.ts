import { readdirSync, readFileSync, readlinkSync } from "node:fs";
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

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** The group that its terminal's input goes to. */
  foregroundGroup: number;
  /** Its program and arguments. Where only `ps` tells them, they are split at spaces. */
  words(): string[];
}

const procFile = (pid: number | string, name: string): string =>
  bestEffort(() => readFileSync(`/proc/${pid}/${name}`, "utf8")) ?? "";

/** Every live process, in the order of their ids. */
export async function processTable(): Promise<ProcessRow[]> {
  if (process.platform !== "linux") {
    const listing = await ps(["-axww", "-o", "pid=,ppid=,pgid=,tpgid=,state=,args="]);
    return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +(-?\d+) +[^Z]\S* +(.*)$/gm)].map(
      ([, pid, parent, group, foreground, line = ""]) => rowOf([pid, parent, group, foreground], () => line.split(" ")),
    );
  }
  const pids = readdirSync("/proc").filter((name) => /^\d/.test(name));
  const rows = pids.flatMap((pid) => {
    // The name before these fields may hold spaces and brackets of its own.
    const stat = procFile(pid, "stat");
    const [state, parent, group, , , foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 6);
    const words = (): string[] => procFile(pid, "cmdline").split("\0").filter(Boolean);
    return foreground === undefined || state === "Z" ? [] : [rowOf([pid, parent, group, foreground], words)];
  });
  return rows.sort((a, b) => a.pid - b.pid);
}

function rowOf(numbers: (string | undefined)[], words: () => string[]): ProcessRow {
  const [pid = 0, parent = 0, group = 0, foregroundGroup = 0] = numbers.map(Number);
  return { pid, parent, group, foregroundGroup, words };
}

/** `pids` and all their descendants, each after its parent. */
export function withDescendants(table: ProcessRow[], pids: number[]): ProcessRow[] {
  const children = Map.groupBy(table, ({ parent }) => parent);
  const family = new Set(table.filter(({ pid }) => pids.includes(pid)));
  for (const row of family) for (const child of children.get(row.pid) ?? []) family.add(child);
  return [...family];
}

/** The processes that the terminal of `pid` gives its input to, each after its parent. */
export function foregroundOf(table: ProcessRow[], pid: number): ProcessRow[] {
  const family = withDescendants(table, [pid]);
  return family.filter(({ group }) => group === family[0]?.foregroundGroup);
}

/** The processes that were started with this in their environment, however far they have detached themselves. */
export async function processesMarked(table: ProcessRow[], name: string, value: string): Promise<ProcessRow[]> {
  if (process.platform === "linux")
    return table.filter(({ pid }) => procFile(pid, "environ").split("\0").includes(`${name}=${value}`));
  const lines = (await ps(["-axEww", "-o", "pid=,args="])).split("\n");
  const pids = lines
    .filter((line) => `${line} `.includes(` ${name}=${value} `))
    .map((line) => Number.parseInt(line, 10));
  return table.filter(({ pid }) => pids.includes(pid));
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // It is another user's.
    return errorCode(error) === "EPERM";
  }
}

export function signal(pid: number, name: "SIGTERM" | "SIGKILL" | "SIGUSR1"): void {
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
