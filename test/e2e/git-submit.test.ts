// `submit` sends the work that the agent means, or refuses.
import { expect, test } from "bun:test";
import { chownSync, existsSync, rmSync } from "node:fs";
import { exec, git, swarmforge } from "../support/program.ts";
import { age, scratchFolder, write } from "../support/scratch.ts";
import { headersOf, makeRepository, makeSwarm, queuedPath } from "../support/swarm.ts";

const submit = (swarm, role = "coder") => swarm.as(role, "submit", "--to", "reviewer", "--task", "t");

function expectRefused(swarm, result, cause) {
  expect([result.code, result.err]).toEqual([2, expect.stringMatching(cause)]);
  expect(swarm.files("coder", "outbox")).toEqual([]);
}

/** The coder holds task `t`, with a commit from the lead. */
function claimed(profile = "basic") {
  const swarm = makeSwarm(undefined, { profile });
  swarm.ok("board", "create", "t", "lead");
  swarm.handOff("lead", "coder", "t");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  return Object.assign(swarm, { here: swarm.worktree("coder") });
}

test.each([
  ["rebase", ["rebase", "main"], /git rebase --continue/],
  ["rebase by patches", ["rebase", "--apply", "main"], /git rebase --continue/],
  ["cherry-pick", ["cherry-pick", "main"], /git cherry-pick --continue/],
  ["revert", ["revert", "--no-edit", "HEAD~"], /git revert --continue/],
  ["merge", ["merge", "main"], /merge is unfinished/],
  ["squash", ["merge", "--squash", "main"], /unresolved conflicts in same\.txt/],
  ["bisect", ["bisect", "start", "HEAD", "HEAD~2"], /git bisect reset/],
])("nothing is sent from the middle of a %s", (_, args, advice) => {
  const swarm = makeSwarm();
  swarm.commit("lead", "same.txt", "theirs\n");
  for (const text of ["one\n", "two\n"]) swarm.commit("coder", "same.txt", text);
  exec(["git", ...args], { cwd: swarm.worktree("coder") });
  expectRefused(swarm, submit(swarm), advice);
  swarm.note("coder", "lead", "I am stuck");
});

test("nothing is sent from a worktree that the agent made, but a submodule's folder is its own", () => {
  const swarm = makeSwarm();
  const here = swarm.worktree("coder");
  const from = (cwd) =>
    swarmforge(["submit", "--to", "reviewer", "--task", "t"], { cwd, env: { SWARMFORGE_ROLE: "coder" } });
  git(here, "worktree", "add", "-qb", "side", `${here}/.claude/worktrees/side`);
  expectRefused(swarm, from(`${here}/.claude/worktrees/side`), /belongs to no role/);
  const commit = swarm.commit("coder");
  expect(headersOf(queuedPath(from(makeRepository(`${here}/vendor/library`)))).commit).toBe(commit);
});

test("a commit without the one that was given is refused, with the command that mends it", () => {
  const swarm = claimed();
  swarm.commit("coder");
  const refusal = submit(swarm);
  expectRefused(swarm, refusal, /lacks the work that lead gave you/);
  swarm.okAs("coder", ...refusal.err.match(/swarmforge (merge .*)/)[1].split(" "));
  expect(submit(swarm).code).toBe(0);
});

test("a merge that was reset away is missed too", () => {
  const swarm = claimed("managed");
  git(swarm.here, "reset", "-q", "--hard", "HEAD~");
  swarm.commit("coder");
  expectRefused(swarm, submit(swarm), /swarmforge merge lead/);
});

test("another task, and a task whose commit is gone, go without the given commit", () => {
  const swarm = claimed();
  swarm.commit("coder");
  swarm.send("coder", "lead", "other");
  git(swarm.root, "reset", "-q", "--hard", "HEAD~");
  git(swarm.root, "reflog", "expire", "--expire=now", "--all");
  git(swarm.root, "update-ref", "-d", "ORIG_HEAD");
  git(swarm.root, "prune");
  expect(submit(swarm).code).toBe(0);
});

test.each(["basic", "managed"])("work that was written and never committed is refused once (%s)", (profile) => {
  const swarm = claimed(profile).merge("coder");
  write(`${swarm.here}/src/login.js`, "work\n");
  expect(swarm.as("coder", "submit", "--to", "reviewer", "--task", "t", "--dry-run").code).toBe(2);
  expectRefused(swarm, submit(swarm), /committed nothing.*src\/.*git commit/);
  expect(swarm.send("coder", "reviewer", "t").err).toContain("not included: src/");
});

test("the swarm's own folders, and files older than the claim, are no forgotten work", () => {
  const swarm = claimed().merge("coder");
  for (const folder of ["tmp", "tasks", "swarmforge"]) write(`${swarm.here}/${folder}/x`, "");
  age(write(`${swarm.here}/old.log`, ""));
  expect(submit(swarm).code).toBe(0);
});

test("a scratch file beside a new commit only brings a notice", () => {
  const swarm = claimed().merge("coder");
  swarm.commit("coder");
  swarm.commit("coder", "tasks/test.rake");
  for (const name of ["scratch.txt", "tasks/build.rake", "tasks/login.md"]) write(`${swarm.here}/${name}`, "");
  expect(submit(swarm)).toMatchObject({ code: 0, err: expect.stringContaining(": scratch.txt, tasks/build.rake.") });
});

test("log.diffMerges does not hide what a merge commit brings", () => {
  const swarm = makeSwarm(undefined, { profile: "managed" });
  git(swarm.root, "config", "log.diffMerges", "combined");
  swarm.commit("lead", "theirs.txt");
  swarm.commit("coder");
  git(swarm.worktree("coder"), "merge", "-q", "--no-edit", "main");
  expect(headersOf(queuedPath(swarm.send("coder", "reviewer", "t"))).artifacts).toBe("theirs.txt");
});

test("diff.ignoreSubmodules does not hide a submodule's new commit", () => {
  const swarm = makeSwarm(undefined, { profile: "managed" });
  const here = swarm.worktree("coder");
  git(here, "update-index", "--add", "--cacheinfo", `160000,${git(here, "rev-parse", "HEAD")},library`);
  git(here, "commit", "-qm", "Add a submodule");
  git(swarm.root, "config", "diff.ignoreSubmodules", "all");
  expect(headersOf(queuedPath(swarm.send("coder", "reviewer", "t"))).artifacts).toBe("library");
});

test("status.showUntrackedFiles hides no notice, and a file monitor is never asked", () => {
  const swarm = makeSwarm();
  swarm.commit("coder");
  const asked = `${swarm.root}/../asked`;
  git(swarm.root, "config", "status.showUntrackedFiles", "no");
  git(swarm.root, "config", "core.fsmonitor", write(`${asked}.sh`, `#!/bin/sh\ntouch '${asked}'; exit 1\n`, 0o755));
  write(`${swarm.worktree("coder")}/new.txt`, "");
  expect([submit(swarm).err, existsSync(asked)]).toEqual([expect.stringContaining("new.txt"), false]);
});

test("a role whose worktree is gone never sends the root's HEAD, however its refs are stored", () => {
  const swarm = makeSwarm();
  git(swarm.root, "pack-refs", "--all");
  git(swarm.root, "worktree", "remove", "--force", "--force", swarm.worktree("coder"));
  swarm.note("lead", "coder");
  swarm.deliver();
  expect(submit(swarm)).toMatchObject({ code: 1, err: expect.stringContaining("swarmforge init") });
});

/** The specifier's handoff is held, and the coder has one waiting. */
function swarmWithHold() {
  const swarm = makeSwarm(["specifier", "coder", "reviewer"], { profile: "managed" });
  swarm.handOff("specifier", "coder", "t");
  swarm.handOff("reviewer", "coder", "u");
  swarm.deliver();
  return swarm;
}

function expectGitsReason(swarm, reason) {
  const results = [submit(swarm, "specifier"), swarm.run("reject", "t", "--comment", "no")];
  expect(results).toMatchObject(results.map(() => ({ code: 1, err: expect.stringMatching(reason) })));
  expect(swarm.files("specifier", "pending_approval")).toHaveLength(1);
  expect(swarm.faults()).toEqual([
    expect.objectContaining({ code: "git-failed", message: expect.stringMatching(reason) }),
  ]);
}

const CHECKS_OWNERS = exec(["git", "help", "--config"]).out.includes("safe.directory");

test.skipIf(process.getuid() !== 0 || !CHECKS_OWNERS)(
  "where git refuses another user's folder, its reason is given and nothing is done",
  () => {
    const swarm = swarmWithHold();
    chownSync(swarm.root, 12345, 12345);
    expectGitsReason(swarm, /safe\.directory/);
  },
);

test("where git cannot read its settings, its reason is given, and no commit is called gone", () => {
  const swarm = swarmWithHold();
  write(`${swarm.root}/.git/config`, "[broken\n");
  expectGitsReason(swarm, /bad config/);
  expect(swarm.as("coder", "claim")).toMatchObject({ code: 1, err: expect.stringContaining("bad config") });
});

test("doctor names a git that is too old, and one that is missing", () => {
  const swarm = makeSwarm();
  const PATH = scratchFolder();
  const found = () => swarmforge(["doctor", "--json"], { cwd: swarm.root, env: { PATH } }).json.findings;
  const old = write(`${PATH}/git`, "#!/bin/sh\necho git version 2.9.5\n", 0o755);
  expect(found()).toMatchObject([{ code: "git-too-old", severity: "error", message: expect.stringContaining("2.9") }]);
  rmSync(old);
  expect(found()).toMatchObject([{ code: "git-failed", severity: "error", message: expect.stringContaining("PATH") }]);
});

test("submit has git remember files whose times alone have changed, and a dry run writes nothing", () => {
  const swarm = makeSwarm();
  const worktree = swarm.worktree("coder");
  swarm.commit("coder", "touched", "same");
  age(`${worktree}/touched`, 3600);
  const doubted = () => git(worktree, "diff-files", "--name-only");
  swarm.okAs("coder", "submit", "--to", "reviewer", "--task", "a", "--dry-run");
  expect(doubted()).toBe("touched");
  swarm.okAs("coder", "submit", "--to", "reviewer", "--task", "a");
  expect(doubted()).toBe("");
});
