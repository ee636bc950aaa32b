import { spawnSync } from "node:child_process";
import type { Environment } from "../child.ts";
import { type ChildResult, runChild } from "../child.ts";
import { Failure } from "../failure.ts";
import { exists } from "../fs/read.ts";

const QUERY_DEADLINE_MS = 60_000;
const CHANGE_DEADLINE_MS = 600_000;

/** A working tree, and the environment in which git is run there. */
export interface Checkout {
  folder: string;
  env: Environment;
}

/** Git sets these for its hooks, and they would turn our commands on another working tree. */
function withoutHookVariables(env: Environment): Environment {
  // Deleted in place rather than left out of a copy, since Deno's spawnSync adds back whatever the process has.
  for (const name of ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"]) delete env[name];
  return env;
}

/** Asks git something. Queries run no hooks, so no grandchild can hold the pipes past the deadline. */
export function queryGit({ folder, env }: Checkout, args: string[], input?: string): ChildResult {
  const { error, status, stdout, stderr } = spawnSync("git", ["--no-optional-locks", ...args], {
    cwd: folder,
    env: withoutHookVariables(env),
    input,
    encoding: "utf8",
    timeout: QUERY_DEADLINE_MS,
    killSignal: "SIGKILL",
    maxBuffer: 256 * 1024 * 1024,
  });
  if (!error) return { ok: status === 0, stdout, stderr };
  const advice = exists(folder) ? "Check that git is on PATH." : "The folder is missing; run: swarmforge init";
  throw new Failure("environment", "git-unavailable", `Cannot run git in ${folder} (${error.message}). ${advice}`);
}

export function changeWithGit({ folder, env }: Checkout, args: string[]): Promise<ChildResult> {
  return runChild("git", args, { cwd: folder, env: withoutHookVariables(env), deadlineMs: CHANGE_DEADLINE_MS });
}

/** The full hash, or undefined unless `revision` names exactly one commit. */
export function resolveCommit(checkout: Checkout, revision: string): string | undefined {
  const { ok, stdout } = queryGit(checkout, ["rev-parse", "--verify", "--quiet", `${revision}^{commit}`]);
  return ok ? stdout.trim() : undefined;
}

export function isAncestor(checkout: Checkout, ancestor: string, descendant: string): boolean {
  return queryGit(checkout, ["merge-base", "--is-ancestor", `${ancestor}^{commit}`, descendant]).ok;
}

/** Resolves a hash and learns whether HEAD reaches it, in one process: `A...B` lists B, A, then their merge bases. */
export function locateCommit(checkout: Checkout, hash: string): { hash: string; reachable: boolean } | undefined {
  const { ok, stdout } = queryGit(checkout, ["rev-parse", `HEAD...${hash}^{commit}`, "--"]);
  const [full = "", , ...bases] = stdout.split("\n");
  // A branch with a hexadecimal name would win over the object.
  return ok && full.startsWith(hash) ? { hash: full, reachable: bases.includes(`^${full}`) } : undefined;
}

/** Those of `hashes` that name no commit here. Undefined if git cannot read the repository. */
export function missingCommits(checkout: Checkout, hashes: string[]): string[] | undefined {
  const input = hashes.map((hash) => `${hash}^{commit}\n`).join("");
  const { ok, stdout } = queryGit(checkout, ["cat-file", "--batch-check"], input);
  const answers = stdout.split("\n");
  return ok ? hashes.filter((_, index) => answers[index]?.endsWith(" missing")) : undefined;
}

// How many fields precede the path in each kind of entry of git-status(1)'s porcelain v2.
const FIELDS_BEFORE_PATH: Record<string, number> = { "1": 8, u: 10, "?": 1 };

export interface TreeStatus {
  head: string;
  changed: string[];
  untracked: string[];
}

/** HEAD and everything uncommitted, from one process. */
export function treeStatus(checkout: Checkout): TreeStatus {
  const args = ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"];
  const { ok, stdout, stderr } = queryGit(checkout, args);
  const head = /^# branch\.oid ([0-9a-f]+)\0/.exec(stdout)?.[1];
  if (!ok || !head) {
    const cause = stderr.trim() || "there is no commit yet";
    throw new Failure(
      "environment",
      "no-head",
      `Cannot read HEAD commit in ${checkout.folder}: ${cause}. Commit, then retry.`,
    );
  }
  const status: TreeStatus = { head, changed: [], untracked: [] };
  for (const entry of stdout.split("\0")) {
    const skipped = FIELDS_BEFORE_PATH[entry.charAt(0)];
    if (skipped) status[skipped === 1 ? "untracked" : "changed"].push(entry.split(" ").slice(skipped).join(" "));
  }
  return status;
}

/** What `commit` changed since `base`, or else since its first parent. */
export function changedFiles(checkout: Checkout, commit: string, base?: string): { path: string; deleted: boolean }[] {
  const range = base
    ? ["diff-tree", "-r", `${base}^{commit}`, commit]
    : ["log", "-1", "-m", "--first-parent", "--root", "--no-show-signature", "--format=", commit];
  const { ok, stdout, stderr } = queryGit(checkout, [...range, "--name-status", "--no-renames", "-z", "--"]);
  if (!ok) throw new Failure("environment", "git-failed", `Cannot list the files of ${commit}: ${stderr.trim()}`);
  return [...stdout.matchAll(/([A-Z])\0([^\0]+)\0/g)].map(([, change, path = ""]) => ({
    path,
    deleted: change === "D",
  }));
}
