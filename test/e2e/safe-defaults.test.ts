// With no option given, a command acts on the right thing, and overwrites, drops and shows nothing of the user's.

import { expect, test } from "bun:test";
import { chmodSync, cpSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { git, swarmforge } from "../support/program.ts";
import { contentsOf, edit, read, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm, queuedPath } from "../support/swarm.ts";

test("a command that writes takes only a whole name, and says which task it acted on", () => {
  const swarm = makeSwarm(["specifier", "coder", "tester"]);
  const year = `${new Date().getUTCFullYear()}`.slice(2);
  for (const task of [year, "drop-database"]) swarm.handOff("specifier", "coder", task);
  swarm.note("coder", "tester");
  swarm.deliver();
  expect(swarm.ok("approve", year).out).toContain(`\nTASK_NAME: ${year}\n`);
  swarm.deliver();
  const before = contentsOf(swarm.root);
  for (const args of [
    ["approve", year],
    ["approve", "drop"],
    ["reject", year, "--comment", "no"],
    ["withdraw", "test"],
    ["withdraw", "0000"],
    ["retry", "coder"],
  ])
    expect([args, swarm.run(...args, "--json").json.error?.code]).toEqual([args, expect.stringMatching(/^unknown-/)]);
  expect(contentsOf(swarm.root)).toEqual(before);
  expect(swarm.ok("trace", "_000002_from_spec").out).toContain("drop-database");
  expect(swarm.ok("reject", "000002", "--comment", "no").out).toContain("\nTASK_NAME: drop-database\n");
  expect(swarm.ok("withdraw", year).out).toContain(`\nTASK_NAME: ${year}\n`);
});

test.each([
  ["tracked", (swarm) => swarm.commit("lead", "tasks/login.md", "My plan\n")],
  ["not UTF-8", (swarm) => write(`${swarm.root}/tasks/login.md`, Buffer.from("Caf\xe9\n", "latin1"))],
  [
    "a link",
    (swarm) => write(`${swarm.root}/tasks/x`, "") && symlinkSync("../README.md", `${swarm.root}/tasks/login.md`),
  ],
])("a document of the user's own that is %s is never overwritten", (_, make) => {
  const swarm = makeSwarm();
  write(`${swarm.root}/swarmforge/constitution.prompt`, "");
  make(swarm);
  const view = () => [readFileSync(`${swarm.root}/tasks/login.md`), git(swarm.root, "status", "--porcelain")];
  const before = view();
  expect(swarm.ok("task", "login", "--text", "Let users in.").err).toContain("tasks/login.md was not written");
  swarm.ok("board", "delete", "login");
  swarm.ok("board", "create", "login", "lead", "--text", "Again.");
  expect(view()).toEqual(before);
});

test("the prose of a managed draft is kept in a file that the notice names, and is not sent", () => {
  const swarm = makeSwarm(undefined, { profile: "managed" });
  const text = "type: note\nto: reviewer\npriority: 50\nmessage: see below\n\nAn hour of findings.\n";
  const result = swarm.draft("coder", text);
  expect(read(result.err.match(/is kept in (.*)\.$/m)[1])).toBe(text);
  expect(read(queuedPath(result))).not.toContain("findings");
  expect(swarm.faults()).toEqual([]);
});

test.each(["backup", "old/coder copy"])("a copy of a worktree in %s is left alone by doctor --fix", (name) => {
  const swarm = makeSwarm();
  swarm.note("lead", "coder", "waiting");
  swarm.deliver();
  swarm.note("coder", "reviewer", "queued");
  const backup = `${swarm.root}/${name}`;
  cpSync(swarm.worktree("coder"), backup, { recursive: true });
  swarm.deliver();
  const before = contentsOf(backup);
  swarm.run("doctor", "--fix");
  swarm.deliver();
  expect(["lead", "coder", "reviewer"].map((role) => swarm.files(role, "inbox").length)).toEqual([0, 1, 1]);
  expect(contentsOf(backup)).toEqual(before);
});

test("hand-written files without an id are each delivered, however alike", () => {
  const swarm = makeSwarm();
  const drop = (name) =>
    handWritten(swarm.folder("lead", `outbox/${name}.handoff`), {
      from: "lead",
      to: "coder",
      priority: 50,
      type: "note",
      message: "Run the backup",
    });
  drop("monday");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  swarm.okAs("coder", "complete");
  for (const name of ["tuesday", "wednesday"]) drop(name);
  swarm.deliver();
  swarm.run("doctor", "--fix");
  expect(swarm.files("coder", "inbox/new").map((path) => headersOf(path).message)).toEqual([
    "Run the backup",
    "Run the backup",
  ]);
});

test("an agent whose CLI would not ask is refused the operator's commands, and keeps its own", () => {
  const swarm = makeSwarm(["specifier", "coder"]);
  swarm.handOff("specifier", "coder", "t");
  swarm.deliver();
  const run = (...args) => swarmforge([...args, "--json"], { cwd: swarm.root, env: { SWARMFORGE_AGENT_ONLY: "1" } });
  for (const args of [
    ["approve", "t"],
    ["withdraw", "t"],
    ["task", "u"],
    ["stop"],
    ["board", "done", "t"],
    ["doctor", "--fix"],
  ])
    expect(run(...args).json.error.code).toBe("operator-only");
  expect([run("claim").code, run("status").json.held.length]).toEqual([0, 1]);
  expect([run("board", "list").code, run("doctor").code]).toEqual([0, 0]);
});

test("no role can have the name of the board's last lane", () => {
  const swarm = makeSwarm(["lead", "coder"]);
  const refusal = { code: expect.any(Number), err: expect.stringContaining("no role may be called 'done'") };
  expect(swarm.run("init", "lead", "coder", "done")).toMatchObject(refusal);
  edit(`${swarm.root}/swarmforge/swarmforge.conf`, /$/, "window done codex last\n");
  expect(swarm.run("init")).toMatchObject(refusal);
  expect(read(swarm.state("roles.tsv"))).not.toMatch(/^done\t/m);
});

test("a cancelled card with the longest name can be deleted", () => {
  const [swarm, name] = [makeSwarm(["lead", "coder"]), `${"😀".repeat(62)}nn`];
  swarm.ok("board", "create", name, "coder");
  write(swarm.state("notify/other"), "");
  swarm.ok("cancel", name);
  swarm.ok("board", "delete", name);
  expect([swarm.ok("board", "list").out, swarm.faults()]).toEqual(["", []]);
});

test("a task's name in a refusal is no sign of a sandbox", () => {
  expect(makeSwarm().run("cancel", "fix-EPERM").err).toMatch(/^(?!.*sandbox).*fix-EPERM/s);
});

test("init does not drop a role that so far is only in the conf", () => {
  const swarm = makeSwarm(["lead", "coder"]);
  const conf = edit(`${swarm.root}/swarmforge/swarmforge.conf`, /$/, "window qa codex qa --search\n");
  const before = read(conf);
  expect([swarm.run("init", "lead", "coder", "docs").err, read(conf)]).toEqual([
    expect.stringContaining("drop qa"),
    before,
  ]);
});

test("the log and pane archives are for their owner alone, older ones too", () => {
  const swarm = makeSwarm();
  const modeOf = (path) => statSync(path).mode & 0o777;
  swarm.note("lead", "coder");
  swarm.deliver();
  const log = swarm.state("daemon/handoffd.log");
  expect(modeOf(log)).toBe(0o600);
  chmodSync(log, 0o644);
  const old = [log, write(swarm.state("sessions/coder/pane.txt"), "KEY=secret\n", 0o644)];
  swarm.deliver();
  expect(old.map(modeOf)).toEqual([0o600, 0o600]);
});
