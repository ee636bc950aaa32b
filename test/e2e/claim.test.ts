import { expect, test } from "bun:test";
import {
  appendFileSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { basename } from "node:path";
import { exec, git, PROGRAM } from "../support/program.ts";
import { age, edit, read, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm } from "../support/swarm.ts";

const messagesIn = ({ json }) => json.items.map(({ headers }) => headers.message);

function withMail(roles, ...notes) {
  const swarm = makeSwarm(roles);
  for (const [message, priority] of notes.map((note) => [note].flat())) swarm.note("lead", "coder", message, priority);
  swarm.deliver();
  return swarm;
}

test("mail is claimed by priority, then in order; complete prints the next", () => {
  const swarm = withMail(["lead", "coder"], "b", "c", ["a", "10"]);
  expect(
    ["claim", "complete", "complete", "complete"].map((command) => messagesIn(swarm.okAs("coder", command, "--json"))),
  ).toEqual([["a"], ["b"], ["c"], []]);
  expect(swarm.as("coder", "complete")).toMatchObject({
    code: 1,
    out: "",
    err: expect.stringMatching(/^NO_CURRENT_TASK\n/),
  });
  expect(swarm.okAs("coder", "claim").out).toBe("NO_TASK\n");
});

test("a batch takes all of the first priority, and the other shape is refused only when forced", () => {
  const swarm = withMail(["lead", "coder:batch"], "a", ["later", "70"], "b");
  expect(messagesIn(swarm.okAs("coder", "claim", "--json"))).toEqual(["a", "b"]);
  expect(swarm.as("coder", "claim", "--task")).toMatchObject({
    code: 2,
    err: expect.stringMatching(/^TASK_IN_PROCESS_IS_BATCH: .*\n- \//),
  });
  expect(swarm.as("coder", "complete", "--task").err).toStartWith("CURRENT_WORK_IS_BATCH: ");
  edit(swarm.state("roles.tsv"), "batch", "task");
  expect(swarm.okAs("coder", "complete").out).toMatch(/COMPLETED_BATCH: .*\nTASK: /);
  expect(swarm.as("coder", "claim", "--batch").err).toStartWith("TASK_IN_PROCESS_IS_SINGLE: ");
  edit(swarm.state("roles.tsv"), /task\n$/, "bulk\n");
  expect(swarm.as("coder", "claim")).toMatchObject({
    code: 2,
    err: expect.stringContaining("INVALID_RECEIVE_MODE: bulk for role coder"),
  });
});

test("a resumed claim leaves the file alone, and says what waits", () => {
  const swarm = withMail(["lead", "coder"], "a", "b");
  const first = swarm.okAs("coder", "claim");
  const before = read(swarm.files("coder", "inbox/in_process")[0]);
  swarm.handOff("coder", "lead", "a");
  const again = swarm.okAs("coder", "claim");
  expect([again.out, first.err]).toEqual([first.out, ""]);
  expect(again.err).toContain("Resumed work that you already hold and have handed on. 1 more handoff waits behind it.");
  expect(read(swarm.files("coder", "inbox/in_process")[0])).toBe(before);
});

test("eight claims at once take one item, and all print it", async () => {
  const swarm = withMail(["lead", "coder"], "a", "b", "c");
  const results = await Promise.all(Array.from({ length: 8 }, () => swarm.start("coder", "claim").done));
  expect(swarm.files("coder", "inbox/in_process")).toHaveLength(1);
  for (const { code, out } of results) expect([code, out]).toEqual([0, expect.stringMatching(/^TASK: .*\na\n$/s)]);
});

test("work that was claimed but never printed is printed by complete, not finished", () => {
  const swarm = withMail(["lead", "coder"], "a");
  // The reader is gone before claim starts, so its write fails.
  const script = 'mkfifo pipe; (exec <pipe) & exec >pipe; wait; "$@" claim';
  expect(exec(["sh", "-c", script, "sh", ...PROGRAM], { cwd: swarm.worktree("coder") }).code).not.toBe(0);
  expect(swarm.files("coder", "inbox/in_process")).toHaveLength(1);
  expect(swarm.okAs("coder", "complete")).toMatchObject({
    out: expect.stringMatching(/^TASK: /),
    err: expect.stringContaining("Nothing was completed"),
  });
  expect(swarm.okAs("coder", "complete").out).toStartWith("COMPLETED: ");
});

test("--wait blocks until there is work, and a timeout prints NO_TASK", async () => {
  const swarm = makeSwarm();
  expect(swarm.okAs("coder", "claim", "--wait", "--timeout", "0.05").out).toBe("NO_TASK\n");
  expect(swarm.as("coder", "claim", "--timeout", "1").code).toBe(1);
  const waiting = swarm.start("coder", "claim", "--wait");
  await until(() => swarm.ok("status", "--json").json.roles[1].in_claim);
  swarm.note("lead", "coder", "at last");
  swarm.deliver();
  expect((await waiting.done).out).toEndWith("at last\n");
});

test("a batch completes with strays in it, twice in one second, and when half moved", () => {
  const swarm = withMail(["lead", "coder:batch"], "a", "b", ["c", "60"], ["d", "70"], ["e", "70"]);
  const completed = swarm.folder("coder", "inbox/completed");
  const first = swarm.okAs("coder", "claim", "--json").json.path;
  write(`${first}/notes.txt`, "mine");
  const second = swarm.okAs("coder", "complete", "--json").json.path;
  expect(read(`${completed}/${basename(first)}/notes.txt`)).toBe("mine");

  // Upstream gives a batch claimed in the same second the same name.
  renameSync(second, first);
  const third = swarm.okAs("coder", "complete", "--json").json;
  expect(third.completed).toHaveLength(1);

  const moved = third.items[0].path;
  edit(moved, "\n\n", `\ncompleted_at: ${new Date().toISOString()}\n\n`);
  mkdirSync(`${completed}/${basename(third.path)}`);
  renameSync(moved, moved.replace("in_process", "completed"));
  expect(swarm.okAs("coder", "complete", "--json").json.completed_batch).toBe(`${completed}/${basename(third.path)}`);
  expect(swarm.files("coder", "inbox/completed")).toHaveLength(5);
  expect(swarm.faults()).toEqual([]);
});

test("an empty batch folder jams nothing, while two tasks in process name the way out", () => {
  const swarm = withMail(["lead", "coder"], "a", "b");
  mkdirSync(`${swarm.folder("coder", "inbox/in_process")}/batch_20270101T000000Z_000001`);
  swarm.okAs("coder", "claim");
  const [waiting] = swarm.files("coder", "inbox/new");
  renameSync(waiting, waiting.replace("/new/", "/in_process/"));
  for (const command of ["claim", "complete"]) {
    expect(swarm.as("coder", command)).toMatchObject({
      code: 2,
      err: expect.stringMatching(/^AMBIGUOUS_TASK_STATE: multiple tasks.*doctor --fix/s),
    });
  }
});

test("a completed file is never replaced, and restored work resumes", () => {
  const swarm = withMail(["lead", "coder"], "a");
  swarm.okAs("coder", "claim");
  swarm.okAs("coder", "complete");
  const [done] = swarm.files("coder", "inbox/completed");
  const before = read(done);
  copyFileSync(done, done.replace("completed", "in_process"));
  expect(swarm.okAs("coder", "claim").out).toStartWith("TASK: ");
  swarm.okAs("coder", "complete");
  expect(swarm.files("coder", "inbox/completed")).toHaveLength(2);
  expect(read(done)).toBe(before);
});

test("broken files in new/ are set aside, and the good one is served", () => {
  const swarm = withMail(["lead", "coder"], "good");
  const folder = swarm.folder("coder", "inbox/new");
  write(`${folder}/10_20270101T000000Z_000001_from_lead_to_coder.handoff`, "");
  age(
    write(
      `${folder}/11_20270101T000000Z_000002_from_lead_to_coder.handoff`,
      "id: 20270101T000000Z_000002_from_lead\nfrom: le",
    ),
  );
  symlinkSync("/etc/passwd", `${folder}/12_link.handoff`);
  exec(["mkfifo", `${folder}/13_fifo.handoff`]);
  expect(messagesIn(swarm.okAs("coder", "claim", "--json"))).toEqual(["good"]);
  expect(swarm.files("coder", "set_aside")).toHaveLength(4);
});

test("a copy that is cut off anywhere is rebuilt from its original", () => {
  const swarm = withMail(["lead", "coder"], "the whole message");
  const [path] = swarm.files("coder", "inbox/new");
  const whole = read(path);
  for (const length of [
    0,
    1,
    20,
    60,
    whole.indexOf("\n\n") + 1,
    whole.indexOf("\n\n") + 2,
    whole.indexOf("\n\nthe") + 1,
    whole.length - 3,
  ]) {
    age(write(path, whole.slice(0, length)));
    expect(swarm.okAs("coder", "claim").out).toEndWith("constitution.\n\nthe whole message\n");
    rmSync(swarm.files("coder", "inbox/in_process")[0]);
  }
});

test("stamping keeps unknown headers, the body's bytes and the mode", () => {
  const swarm = makeSwarm();
  const body = "é\r\n\r\nto: nobody\n\n\n";
  const path = handWritten(
    `${swarm.folder("lead", "outbox")}/x.handoff`,
    { to: "coder", type: "poem", "X-Mine": "a: b", created_at: "2026-01-01T00:00:00.123456789Z" },
    body,
  );
  exec(["chmod", "640", path]);
  swarm.deliver();
  expect(swarm.okAs("coder", "claim").out).toEndWith(
    `FROM: unknown\nTYPE: poem\nPRIORITY: 50\nTHEN: swarmforge complete\nPAYLOAD:\n${body}`,
  );
  swarm.okAs("coder", "complete");
  const [done] = swarm.files("coder", "inbox/completed");
  expect(headersOf(done)).toMatchObject({ "X-Mine": "a: b", created_at: "2026-01-01T00:00:00.123456789Z" });
  expect(read(done)).toEndWith(`Z\n\n${body}`);
  expect(statSync(done).mode & 0o777).toBe(0o640);
});

test("roles that share a worktree each get their own copy", () => {
  const swarm = makeSwarm(["lead", "coder"]);
  appendFileSync(swarm.state("roles.tsv"), `helper\tnone\t${swarm.root}\ts\tHelper\tclaude\tbatch\n`);
  swarm.note("coder", "lead,helper", "both");
  swarm.note("coder", "helper", "one");
  swarm.deliver();
  expect(swarm.run("claim").err).toStartWith("Set SWARMFORGE_ROLE.");
  expect(swarm.okAs("lead", "claim").out).toMatch(/^TASK: .*_for_lead\.handoff\n/);
  expect(messagesIn(swarm.okAs("helper", "claim", "--json"))).toEqual(["both", "one"]);
  expect(swarm.okAs("lead", "complete").out).toEndWith("NO_TASK\n");
  expect(swarm.faults()).toEqual([]);
});

test.each(["basic", "managed"])(
  "a commit that is gone is said clearly, and the role can still complete (%s)",
  (profile) => {
    const swarm = makeSwarm(["lead", "coder"], { profile });
    handWritten(`${swarm.folder("lead", "outbox")}/x.handoff`, {
      from: "lead",
      to: "coder",
      type: "git_handoff",
      task: "x",
      commit: "abcdef1234",
    });
    swarm.deliver();
    const gone = expect.stringContaining("Commit abcdef1234 from lead is not in this repository");
    expect(swarm.as("coder", "claim")).toMatchObject({ code: 0, out: expect.stringMatching(/^TASK: /), err: gone });
    expect(swarm.as("coder", "merge", "lead", "abcdef1234")).toMatchObject({ code: 1, err: gone });
    expect(swarm.okAs("coder", "complete").out).toStartWith("COMPLETED: ");
  },
);

test("merge takes exactly that commit, keeps uncommitted edits, and is not held up by a hook's child", () => {
  const swarm = makeSwarm();
  const worktree = swarm.worktree("coder");
  const commit = swarm.commit("lead", "first");
  swarm.commit("lead", "second");
  swarm.commit("coder");
  write(`${worktree}/README.md`, "edited");
  write(
    `${swarm.root}/.git/hooks/post-merge`,
    `#!/bin/sh\n(while [ -e '${swarm.root}' ]; do sleep 1; done) &\n`,
    0o755,
  );
  for (const _ of [1, 2]) expect(swarm.okAs("coder", "merge", "lead", commit).out).toBe(`MERGED: lead ${commit}\n`);
  expect([existsSync(`${worktree}/first`), existsSync(`${worktree}/second`), read(`${worktree}/README.md`)]).toEqual([
    true,
    false,
    "edited",
  ]);
  expect(git(worktree, "log", "-1", "--format=%s")).toBe(`Merge lead ${commit}`);
  expect(swarm.as("coder", "merge", "lead", "--", "--abort").err).toContain("hex digits");
});

test("files dropped straight into new/ go by the priority in their headers", () => {
  const swarm = withMail(["lead", "coder"], "second");
  for (const [name, priority, message] of [
    ["zz", "high", "first"],
    ["1", 70, "third"],
  ]) {
    handWritten(`${swarm.folder("coder", "inbox/new")}/${name}.handoff`, { priority, message });
  }
  expect(
    ["claim", "complete", "complete"].flatMap((command) => messagesIn(swarm.okAs("coder", command, "--json"))),
  ).toEqual(["first", "second", "third"]);
});

test("complete shows the whole of work that was cut off in process, rather than finishing the stump", () => {
  const swarm = withMail(["lead", "coder"], "the whole message");
  age(write(swarm.okAs("coder", "claim", "--json").json.path, ""));
  expect(swarm.okAs("coder", "complete").out).toMatch(/^TASK: .*the whole message\n$/s);
  expect(swarm.faults()).toEqual([]);
});

test("a role whose worktree was removed never runs git in the root, and init gives it back with its mail", () => {
  const swarm = makeSwarm();
  const worktree = swarm.worktree("reviewer");
  git(swarm.root, "worktree", "remove", "--force", "--force", worktree);
  const { commit } = headersOf(swarm.handOff("coder", "reviewer", "x"));
  swarm.deliver();
  for (const args of [
    ["merge", "coder", commit],
    ["submit", "--to", "lead", "--task", "x"],
  ]) {
    expect(swarm.as("reviewer", ...args)).toMatchObject({ code: 1, err: expect.stringContaining("swarmforge init") });
  }
  expect(swarm.faults().map(({ code }) => code)).toEqual(["worktree-missing", "mailbox-lost"]);
  swarm.ok("init");
  swarm.ok("doctor", "--fix");
  swarm.okAs("reviewer", "merge", "coder", commit);
  expect([swarm.okAs("reviewer", "claim").out.includes(commit), git(swarm.root, "ls-files"), swarm.faults()]).toEqual([
    true,
    "README.md",
    [],
  ]);
});
