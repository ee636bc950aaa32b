import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import { bestEffort } from "../../src/system/failure.ts";
import { onCleanUp } from "./scratch.ts";

export const CHECKOUT = resolve(import.meta.dir, "../..");
export const BINARY = `${CHECKOUT}/dist/swarmforge`;
export const DENO = [`${CHECKOUT}/node_modules/.tools/deno`, "run", "-A", `${CHECKOUT}/src/main.ts`];
export const UNDER_DENO = process.env.SWARMFORGE_TEST_RUNTIME === "deno";
export const PROGRAM = UNDER_DENO ? DENO : [BINARY];

const AGENTS = ["claude", "codex", "gemini", "opencode", "copilot", "grok"];

/** The machine's PATH, less any coding agent that is installed on it. A folder that has one is mirrored without it. */
function pathWithoutAgents() {
  const folders = process.env.PATH.split(":").map((folder) => {
    if (!AGENTS.some((name) => existsSync(`${folder}/${name}`))) return folder;
    const mirror = `${CHECKOUT}/node_modules/.cache/path/${encodeURIComponent(folder)}`;
    mkdirSync(mirror, { recursive: true });
    const names = readdirSync(folder).filter((name) => !AGENTS.includes(name));
    for (const name of names) bestEffort(() => symlinkSync(`${folder}/${name}`, `${mirror}/${name}`));
    return mirror;
  });
  return folders.join(":");
}

/** Nothing of the machine's own git or swarm settings reaches a test. */
export const ENV = {
  // scripts/test-agents makes a PATH that has only its own copies.
  PATH: process.env.SWARMFORGE_TEST_AGENTS ? process.env.PATH : pathWithoutAgents(),
  DENO_DIR: `${CHECKOUT}/node_modules/.cache/deno`,
  DENO_NO_UPDATE_CHECK: "1",
  GIT_CONFIG_GLOBAL: process.env.SWARMFORGE_TEST_GITCONFIG ?? "/dev/null",
  GIT_DEFAULT_REF_FORMAT: process.env.SWARMFORGE_TEST_REFS ?? "files",
  GIT_CONFIG_NOSYSTEM: "1",
  // A commit would leave git's upkeep running in the background, changing files while a test compares them.
  GIT_CONFIG_COUNT: "1",
  GIT_CONFIG_KEY_0: "maintenance.auto",
  GIT_CONFIG_VALUE_0: "false",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

function resultOf(code, out, err) {
  return Object.defineProperty({ code, out, err }, "json", { get: () => JSON.parse(out) });
}

export function exec(command, { cwd, env, input } = {}) {
  const stdin = input === undefined ? "ignore" : Buffer.from(input);
  const { exitCode, stdout, stderr } = Bun.spawnSync(command, {
    cwd,
    // A test's own git stays plain, so that only the program is on trial.
    env: { ...ENV, ...(command[0] === "git" && { GIT_CONFIG_GLOBAL: "/dev/null" }), ...env },
    stdin,
    timeout: 100_000,
  });
  return resultOf(exitCode, stdout.toString(), stderr.toString());
}

export function succeeded(result) {
  if (result.code !== 0) throw new Error(`Exit ${result.code}\n${result.out}${result.err}`);
  return result;
}

export const swarmforge = (args, options) => exec([...PROGRAM, ...args], options);

/** Starts a process that is killed when the test ends. `done` gives its result; `output()` what it has printed so far. */
export function launch(command, { cwd, env } = {}) {
  const child = Bun.spawn(command, { cwd, env: { ...ENV, ...env }, stdin: "ignore", stdout: "pipe", stderr: "pipe" });
  let out = "";
  const reading = (async () => {
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) out += text;
  })();
  const done = Promise.all([child.exited, child.stderr.text(), reading]).then(([code, err]) =>
    resultOf(code, out, err),
  );
  onCleanUp(() => {
    child.kill("SIGKILL");
    return child.exited;
  });
  return {
    pid: child.pid,
    kill: (signal) => child.kill(signal),
    isRunning: () => child.exitCode === null && !child.signalCode,
    done,
    output: () => out,
  };
}

export const git = (cwd, ...args) => succeeded(exec(["git", ...args], { cwd })).out.trim();
