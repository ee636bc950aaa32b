import { type ChildProcess, spawn } from "node:child_process";
import type { Environment } from "../system/child.ts";
import { findProgram } from "../system/programs.ts";

/** Each keeps the machine from idle sleep while it runs `cat`, which ends with our end of its pipe, however we end. */
const INHIBITORS = [
  ["caffeinate", "-i"],
  ["systemd-inhibit", "--what=sleep:idle", "--who=swarmforge", "--why=Agents are at work"],
];

/** Gives the way to let the machine sleep again. Where neither program works, it does nothing. */
export function keepAwake(env: Environment): () => void {
  const [program, ...args] = INHIBITORS.find(([name = ""]) => findProgram(name, env, "/")) ?? [];
  if (!program || env.SWARMFORGE_PREVENT_SLEEP === "0") return () => {};
  const child: ChildProcess = spawn(program, [...args, "cat"], { env, stdio: ["pipe", "ignore", "ignore"] });
  child.on("error", () => {}).stdin?.on("error", () => {});
  return () => void child.stdin?.end();
}
