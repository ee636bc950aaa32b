// The one place that runs git.

import { spawnSync } from "node:child_process";
import type { ChildOptions, ChildResult, Environment } from "../child.ts";
import { runChild } from "../child.ts";
import { errorCode, Failure } from "../failure.ts";
import { exists } from "../fs/read.ts";

/** For `rev-list --no-commit-header` and the `ort` merge strategy. */
export const OLDEST_GIT = "2.33";

const QUERY_DEADLINE_MS = 60_000;
const CHANGE_DEADLINE_MS = 600_000;

/** A working tree, and the environment in which git is run there. */
export interface Checkout {
  folder: string;
  env: Environment;
  /** `git status` may note in the index which files it has found unchanged, so that the next need not read them again. */
  mayRefresh?: boolean;
}

/** Settings that would change what a command of ours finds or does. Hooks, signing and merge drivers stay the user's. */
const PINNED = [
  // Before git 2.35 any word here is a program to run.
  "core.fsmonitor=",
  "diff.ignoreSubmodules=none",
  "status.showUntrackedFiles=normal",
  "color.ui=false",
  "core.abbrev=auto",
  "core.quotePath=false",
  "i18n.logOutputEncoding=UTF-8",
  "log.showSignature=false",
  "worktree.useRelativePaths=false",
].flatMap((setting) => ["-c", setting]);

/** Git sets the first of these for its hooks, and they would turn our commands on another working tree. */
const FOREIGN = [
  ...["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"],
  ...["GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS"],
];

function cleaned(env: Environment): Environment {
  // Deleted in place rather than left out of a copy, since Deno's spawnSync adds back whatever the process has.
  for (const name of FOREIGN) delete env[name];
  return env;
}

export interface GitAnswer {
  status: number | null;
  stdout: string;
  stderr: string;
}

/** Asks git something, whatever it may answer. Queries run no hooks, so no grandchild can hold the pipes open. */
export function tryGit({ folder, env, mayRefresh }: Checkout, args: string[], input?: string): GitAnswer {
  const writing = mayRefresh ? ["-c", "core.hooksPath=/dev/null"] : ["--no-optional-locks"];
  const { error, status, stdout, stderr } = spawnSync("git", [...writing, ...PINNED, ...args], {
    cwd: folder,
    env: cleaned(env),
    input,
    encoding: "utf8",
    timeout: QUERY_DEADLINE_MS,
    killSignal: "SIGKILL",
    maxBuffer: 256 * 1024 * 1024,
  });
  // Git may refuse a folder before it has read its input.
  if (!error || (errorCode(error) === "EPIPE" && status !== null)) return { status, stdout, stderr };
  const advice =
    errorCode(error) === "ETIMEDOUT"
      ? `It did not answer within ${QUERY_DEADLINE_MS / 1000} s.`
      : exists(folder)
        ? "Check that git is on PATH."
        : "The folder is missing; run: swarmforge init";
  throw new Failure("environment", "git-unavailable", `Cannot run git in ${folder} (${error.message}). ${advice}`);
}

export function gitFailure({ folder }: Checkout, { stderr }: Pick<GitAnswer, "stderr">): Failure {
  return new Failure("environment", "git-failed", `Git failed in ${folder}: ${stderr.trim() || "it gave no reason"}`);
}

/** Git's output. Its failure is ours, with its reason, and never an empty answer. */
export function askGit(checkout: Checkout, args: string[], input?: string): string {
  const answer = tryGit(checkout, args, input);
  if (answer.status !== 0) throw gitFailure(checkout, answer);
  return answer.stdout;
}

/** For the commands that exit 1 to say no, and with a higher code when they fail. Undefined is that no. */
export function askGitWhether(checkout: Checkout, args: string[]): string | undefined {
  const answer = tryGit(checkout, args);
  if (answer.status !== 0 && answer.status !== 1) throw gitFailure(checkout, answer);
  return answer.status === 0 ? answer.stdout : undefined;
}

export function changeWithGit(
  { folder, env }: Checkout,
  args: string[],
  options: Pick<ChildOptions, "files" | "input" | "signal"> = {},
): Promise<ChildResult> {
  return runChild("git", [...PINNED, ...args], {
    cwd: folder,
    env: cleaned(env),
    deadlineMs: CHANGE_DEADLINE_MS,
    ...options,
  });
}

export async function changeOrFail(checkout: Checkout, args: string[]): Promise<void> {
  const result = await changeWithGit(checkout, args);
  if (!result.ok) throw gitFailure(checkout, result);
}
