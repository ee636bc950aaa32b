// A merge brings in all of the sender's work or says why not, whatever git's settings and state.
import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { exec, git } from "../support/program.ts";
import { read, until, write } from "../support/scratch.ts";
import { makeSwarm } from "../support/swarm.ts";

/** The coder and the lead have each committed, and the lead's commit waits in the coder's inbox. */
function diverged(prepare = (swarm) => swarm.commit("lead", "theirs.txt", "theirs\n")) {
  const swarm = makeSwarm(["lead", "coder", "reviewer"], { profile: "managed" });
  swarm.ok("board", "create", "t", "lead");
  swarm.commit("coder", "ours.txt", "ours\n");
  prepare(swarm);
  swarm.send("lead", "coder", "t");
  swarm.deliver();
  const worktree = swarm.worktree("coder");
  return Object.assign(swarm, {
    here: worktree,
    gitFolder: git(worktree, "rev-parse", "--absolute-git-dir"),
    given: git(swarm.root, "rev-parse", "HEAD"),
  });
}

const isMidMerge = (swarm) => existsSync(`${swarm.gitFolder}/MERGE_HEAD`);
const hook = (swarm, name, script) => write(`${swarm.root}/.git/hooks/${name}`, `#!/bin/sh\n${script}\n`, 0o755);

function expectMerged(swarm) {
  swarm.okAs("coder", "claim");
  git(swarm.here, "merge-base", "--is-ancestor", swarm.given, "HEAD");
  expect(git(swarm.here, "show", "HEAD:theirs.txt", "HEAD:ours.txt")).toBe("theirs\nours");
  expect([git(swarm.here, "status", "--porcelain", "-uno"), isMidMerge(swarm)]).toEqual(["", false]);
}

function expectFailed(swarm, cause) {
  const { code, err } = swarm.as("coder", "claim");
  expect([code, err]).toEqual([1, expect.stringMatching(/^MERGE_FAILED/m)]);
  expect(err).toMatch(cause);
  expect(err).not.toContain("MERGE_CONFLICT");
}

test("a locked index fails the merge and leaves nothing to commit, and the next merge is whole", () => {
  const swarm = diverged();
  const lock = write(`${swarm.gitFolder}/index.lock`, "");
  expectFailed(swarm, /index/);
  expect(isMidMerge(swarm)).toBe(false);
  rmSync(lock);
  expectMerged(swarm);
});

test("a merge that git began and brought no files for is made again", () => {
  const swarm = diverged();
  write(`${swarm.gitFolder}/MERGE_HEAD`, `${swarm.given}\n`);
  write(`${swarm.gitFolder}/MERGE_MSG`, "Merge lead\n");
  expectMerged(swarm);
});

test.each(["pre-merge-commit", "commit-msg", "prepare-commit-msg"])(
  "a failing %s hook is named as the cause",
  (name) => {
    const swarm = diverged();
    const path = hook(swarm, name, "echo the linter objects >&2; exit 1");
    expectFailed(swarm, /the linter objects/);
    expect([isMidMerge(swarm), git(swarm.here, "status", "--porcelain")]).toEqual([false, ""]);
    rmSync(path);
    expectMerged(swarm);
  },
);

test("where a hook refuses the message, the advice gets the work merged", () => {
  const swarm = diverged();
  hook(swarm, "commit-msg", 'grep -q "^feat:" "$1"');
  const { err } = swarm.as("coder", "claim");
  expect(err).not.toContain("git commit");
  git(swarm.here, "merge", "-m", "feat: merge", err.match(/git merge -m MESSAGE (\w+)/)[1]);
  expectMerged(swarm);
});

test("signing that fails is named as the cause", () => {
  const swarm = diverged();
  git(swarm.root, "config", "commit.gpgSign", "true");
  git(swarm.root, "config", "gpg.program", "false");
  expectFailed(swarm, /sign/);
  git(swarm.root, "config", "commit.gpgSign", "false");
  expectMerged(swarm);
});

test("with merge.autoStash, an uncommitted edit to the same file stops the merge and stays in place", () => {
  const swarm = diverged((s) => s.commit("lead", "README.md", "Theirs\n"));
  git(swarm.root, "config", "merge.autoStash", "true");
  write(`${swarm.here}/README.md`, "My edit\n");
  expectFailed(swarm, /README\.md/);
  expect([read(`${swarm.here}/README.md`), git(swarm.here, "stash", "list")]).toEqual(["My edit\n", ""]);
});

test.each([
  ["pull.twohead", "ours"],
  ["merge.ff", "only"],
  ["branch.swarmforge-coder.mergeOptions", "--strategy=ours"],
  ["branch.swarmforge-coder.mergeOptions", "--squash --no-commit"],
])("%s=%s changes nothing in a merge", (name, value) => {
  const swarm = diverged();
  git(swarm.root, "config", name, value);
  expectMerged(swarm);
});

test("a conflict is still one where the branch's options would decide it unseen", () => {
  const swarm = diverged((s) => s.commit("lead", "ours.txt", "not ours\n"));
  git(swarm.root, "config", "branch.swarmforge-coder.mergeOptions", "-Xours");
  expect(swarm.as("coder", "claim").err).toContain("MERGE_CONFLICT");
});

test.each([
  [".env", ".env"],
  ["cache/key", "cache"],
  ["cache", "cache/key"],
])("an inbound %s does not overwrite an ignored %s", (theirs, ours) => {
  const swarm = diverged((s) => {
    s.commit("lead", "theirs.txt", "theirs\n");
    s.commit("lead", theirs, "example\n");
  });
  write(`${swarm.root}/.git/info/exclude`, `${read(`${swarm.root}/.git/info/exclude`)}.env\ncache\n`);
  const secret = write(`${swarm.here}/${ours}`, "my secret\n");
  expectFailed(swarm, ours);
  expect(read(secret)).toBe("my secret\n");
  rmSync(secret);
  expectMerged(swarm);
});

const hasOpen = (pid, name) => exec(["ls", "-l", `/proc/${pid}/fd`]).out.includes(name);

test.skipIf(!existsSync("/proc"))(
  "after a claim is killed in a slow hook, the next one waits for that merge",
  async () => {
    const swarm = diverged();
    const [began, mayEnd] = [`${swarm.root}/../began`, `${swarm.root}/../may-end`];
    hook(
      swarm,
      "pre-merge-commit",
      `echo >>'${began}'; while [ -e '${began}' ] && [ ! -e '${mayEnd}' ]; do sleep 0.05; done`,
    );
    const first = swarm.start("coder", "claim");
    await until(() => existsSync(began));
    first.kill("SIGKILL");
    await until(() => !first.isRunning());
    const second = swarm.start("coder", "claim");
    await until(() => !second.isRunning() || hasOpen(second.pid, "merging-coder"));
    write(mayEnd, "");
    expect([(await second.done).code, read(began)]).toEqual([0, "\n"]);
    expectMerged(swarm);
  },
);

test.each([
  ["rebase", ["rebase", "other"]],
  ["cherry-pick", ["cherry-pick", "other"]],
  ["bisect", ["bisect", "start", "HEAD"]],
])("nothing is merged in the middle of a %s", (operation, args) => {
  const swarm = diverged();
  git(swarm.worktree("reviewer"), "checkout", "-qb", "other");
  swarm.commit("reviewer", "ours.txt", "other\n");
  exec(["git", ...args], { cwd: swarm.here });
  const before = git(swarm.here, "rev-parse", "HEAD");
  expectFailed(swarm, `git ${operation}`);
  expect(git(swarm.here, "rev-parse", "HEAD")).toBe(before);
});

test("complete is refused while files are unmerged", () => {
  const swarm = diverged((s) => s.commit("lead", "ours.txt", "not ours\n"));
  swarm.as("coder", "claim");
  const { code, err } = swarm.as("coder", "complete");
  expect([code, err]).toEqual([1, expect.stringMatching(/ours\.txt\nMERGE_CONFLICT/)]);
  expect(swarm.files("coder", "inbox/completed")).toEqual([]);
});

test("a commit that is not in this repository is to be fetched before it is given up", () => {
  const swarm = makeSwarm();
  expect(swarm.as("coder", "merge", "lead", "0123456789").err).toMatch(/fetch it from there.*swarmforge complete/s);
});
