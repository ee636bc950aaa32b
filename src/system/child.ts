import { type StdioOptions, spawn } from "node:child_process";
import { bestEffort, errorMessage } from "./failure.ts";

export type Environment = Record<string, string | undefined>;

export interface ChildResult {
  ok: boolean;
  stdout: string;
  /** With the reason in place of it, where the program could not start or ran out of time. */
  stderr: string;
}

export interface ChildOptions {
  deadlineMs: number;
  cwd?: string;
  env: Environment;
  input?: string;
  /** Open files in place of the pipes: for much data, or a program that must go on if this process is killed. */
  files?: { input?: number; output?: number; errors?: number };
  /** Kills it. */
  signal?: AbortSignal;
}

/** How long output may trail an exit. Pipes that stay open longer are held by a grandchild. */
const DRAIN_MS = 200;
const OUTPUT_LIMIT = 32 * 1024 * 1024;

/** Runs a program to its exit or its deadline, whatever becomes of its pipes. Never rejects. */
export function runChild(program: string, args: string[], options: ChildOptions): Promise<ChildResult> {
  const { deadlineMs, cwd, env, input, files = {}, signal } = options;
  if (signal?.aborted) return Promise.resolve({ ok: false, stdout: "", stderr: `${program} was stopped` });
  const stdio: StdioOptions = [
    files.input ?? (input ? "pipe" : "ignore"),
    files.output ?? "pipe",
    files.errors ?? "pipe",
  ];
  return new Promise<ChildResult>((resolve) => {
    // Its own process group, so that the deadline ends its children too.
    const child = spawn(program, args, {
      cwd,
      env,
      stdio,
      detached: true,
    });
    child.stdin?.on("error", () => {}).end(input);
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream]?.setEncoding("utf8").on("data", (text: string) => {
        if (output[stream].length < OUTPUT_LIMIT) output[stream] += text;
      });
    }
    const finish = (ok: boolean, reason?: string): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      child.stdout?.destroy();
      child.stderr?.destroy();
      resolve({ ok, stdout: output.stdout, stderr: reason ?? output.stderr });
    };
    const kill = (reason: string): void => {
      bestEffort(() => child.pid && process.kill(-child.pid, "SIGKILL"));
      finish(false, `${program} ${reason}`);
    };
    const stop = (): void => kill("was stopped");
    signal?.addEventListener("abort", stop);
    let timer = setTimeout(() => kill(`did not finish within ${deadlineMs / 1000} s`), deadlineMs);
    child.on("error", (error) => finish(false, `cannot run ${program}: ${error.message}`));
    child.on("exit", (code) => {
      clearTimeout(timer);
      timer = setTimeout(() => finish(code === 0), DRAIN_MS);
    });
    child.on("close", (code) => finish(code === 0));
  }).catch((error) => ({ ok: false, stdout: "", stderr: `cannot run ${program}: ${errorMessage(error)}` }));
}
