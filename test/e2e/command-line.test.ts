import { expect, test } from "bun:test";
import { cpSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { CATALOG } from "../../src/cli/catalog.ts";
import { git, swarmforge } from "../support/program.ts";
import { contentsOf, edit, read, scratchFolder, write } from "../support/scratch.ts";
import { headersOf, makeRepository, makeSwarm, queuedPath, Swarm } from "../support/swarm.ts";

test("every command's help has an example, and neither help nor a bad flag changes anything", () => {
  const swarm = makeSwarm(["lead", "coder:batch"]);
  swarm.note("lead", "coder");
  swarm.deliver();
  swarm.okAs("coder", "claim");
  const before = contentsOf(swarm.root);
  for (const name of Object.keys(CATALOG)) {
    expect(swarm.okAs("coder", name, "--help").out).toMatch(
      new RegExp(`Usage: swarmforge ${name}.*Examples?:\n.*swarmforge ${name}`, "s"),
    );
    expect(swarm.as("coder", name, "--bogus")).toMatchObject({
      code: name === "doctor" ? 2 : 1,
      out: "",
      err: expect.stringContaining("Unknown flag '--bogus'"),
    });
  }
  expect(swarm.as("coder", "complete", "extra").code).toBe(1);
  expect(contentsOf(swarm.root)).toEqual(before);
});

test("a flag's value is a value, whatever it looks like", () => {
  const swarm = makeSwarm();
  for (const message of ["-h", "--json", "--no-wake", "--", "a=b"])
    expect(headersOf(swarm.note("lead", "coder", message)).message).toBe(message);
  expect(swarm.run("submit", "--to").err).toStartWith("Missing value for --to");
});

test("errors name the nearest spelling, and are one JSON document on request", () => {
  const swarm = makeSwarm();
  expect(swarm.run("clam").err).toContain("Did you mean 'claim'?");
  expect(swarm.run("stauts").err).toContain("Did you mean 'status'?");
  expect(swarm.run("board", "create", "x", "codr").err).toContain("Did you mean 'coder'?");
  expect(swarm.run("claim", "--wiat").err).toContain("Did you mean '--wait'?");
  const refused = swarm.run("--json", "--role", "coder", "complete");
  expect([refused.code, refused.json.error.code, refused.err]).toEqual([1, "NO_CURRENT_TASK", ""]);
  expect(swarm.run("--version").out).toMatch(/^swarmforge \d+\.\d+\.\d+ \(\S+\)\n$/);
  expect(swarmforge(["claim"], { cwd: scratchFolder() })).toMatchObject({
    code: 1,
    err: expect.stringContaining("Cannot find SwarmForge project root"),
  });
});

test("a subfolder works like the top of its worktree, and tells the role", () => {
  const swarm = makeSwarm();
  const [inRoot, inCoder] = [`${swarm.root}/src/deep`, `${swarm.worktree("coder")}/src/deep`];
  for (const folder of [inRoot, inCoder]) mkdirSync(folder, { recursive: true });
  // The launcher copies the table into each worktree, where it goes stale.
  write(`${swarm.worktree("coder")}/.swarmforge/roles.tsv`, "other\tmaster\t/nowhere\n");
  expect(queuedPath(swarmforge(["submit", "--to", "coder", "--message", "hi"], { cwd: inRoot }))).toStartWith(
    swarm.folder("lead", "outbox"),
  );
  swarm.deliver();
  expect(swarmforge(["claim"], { cwd: inCoder }).out).toStartWith(
    `TASK: ${swarm.folder("coder", "inbox/in_process")}/`,
  );
  expect([contentsOf(inRoot), contentsOf(inCoder)]).toEqual([{}, {}]);
});

test("an inherited SWARMFORGE_ROLE is refused in another worker's worktree, but not in the root or with --role", () => {
  const swarm = makeSwarm();
  swarm.note("coder", "lead");
  swarm.deliver();
  const claim = (role, cwd, ...flags) => swarmforge(["claim", ...flags], { cwd, env: { SWARMFORGE_ROLE: role } });
  const refused = claim("lead", swarm.worktree("coder"));
  expect([refused.code, refused.err]).toEqual([1, expect.stringMatching(/is lead, but this is the worktree of coder/)]);
  expect(swarm.files("lead", "inbox/new")).toHaveLength(1);
  expect(claim("coder", swarm.root).out).toBe("NO_TASK\n");
  expect(claim("lead", swarm.worktree("coder"), "--role", "lead").out).toContain("FROM: coder");
});

test("a worktree outside the root, relative paths and a linked root are all found", () => {
  const swarm = makeSwarm(["lead", "coder"]);
  const outside = `${scratchFolder()}/elsewhere`;
  git(swarm.root, "worktree", "move", "-f", "-f", swarm.worktree("coder"), outside);
  write(swarm.state("roles.tsv"), `lead\tmaster\t.\ncoder\tcoder\t${outside}\n`);
  const link = `${scratchFolder()}/link`;
  symlinkSync(swarm.root, link);
  expect(
    swarmforge(["submit", "--root", link, "--role", "LEAD", "--to", "coder", "--message", "hi"], { cwd: "/" }).code,
  ).toBe(0);
  swarm.deliver();
  expect(swarmforge(["claim"], { cwd: outside }).out).toContain("FROM: lead");
});

test("tables and config as people save them mean the same", () => {
  const swarm = makeSwarm(["lead", "coder:batch"]);
  const clean = read(swarm.state("roles.tsv"));
  const roles = () => swarm.ok("status", "--json").json.roles;
  const expected = roles();
  for (const text of [
    `\ufeff${clean}`,
    clean.replaceAll("\n", "\r\n"),
    clean.replaceAll("\n", "\r"),
    `\n# roles\n${clean.replaceAll("\t", " \t ")}\n\n`,
    clean.replace("batch", "Batch").trim(),
    clean.replace(/[^\t\n]+/g, '"$&"'),
  ]) {
    write(swarm.state("roles.tsv"), text);
    expect(roles()).toEqual(expected);
  }
  write(swarm.state("config.json"), '\ufeff{\r\n"profile": "managed"}\r\n');
  expect(swarm.ok("status", "--json").json.profile).toEqual({ name: "managed", reason: "set in config.json" });
  expect(
    swarmforge(["status", "--json"], { cwd: swarm.root, env: { SWARMFORGE_PROFILE: "basic" } }).json.profile.name,
  ).toBe("basic");
});

test.each([
  ["config.json", '{"wake": {"retrySecs": 1}}', "unknown key 'wake.retrySecs'. Did you mean 'retrySeconds'?"],
  ["config.json", '{"approval": "on",}', "not valid JSON"],
  ["config.json", '{"wake": {"keys": ["Escape"]}}', "other than Escape"],
  ["config.json", Buffer.from("\ufeff{}", "utf16le"), "not UTF-8"],
  [
    "roles.tsv",
    "lead master .\n",
    "Line 1: a row needs a role, a worktree name and a worktree path, separated by tabs",
  ],
  ["roles.tsv", "../x\tmaster\t.\n", "role name '../x'"],
  ["roles.tsv", Array.from({ length: 257 }, (_, n) => `r${n}\tnone\t.\n`).join(""), "the limit is 256"],
  ["routes.tsv", "", "routed protocol"],
])("a bad %s is refused with its cause (%#)", (name, text, cause) => {
  const swarm = makeSwarm(["lead"]);
  write(swarm.state(name), text);
  expect(swarm.run("claim")).toMatchObject({ code: 1, out: "", err: expect.stringContaining(cause) });
});

test("init makes worktrees and excludes, is safe to rerun, and never drops a role", () => {
  const swarm = makeSwarm(["lead", "api_gateway", "QA:batch"], { name: "it's a project" });
  expect(read(swarm.state("roles.tsv")).split("\n")[2]).toBe(
    `QA\tQA\t${swarm.root}/.worktrees/QA\tswarmforge-QA\tQa\tclaude\tbatch`,
  );
  expect(git(swarm.root, "status", "--porcelain")).toBe("?? swarmforge/");
  const commit = swarm.commit("QA");
  swarm.note("api_gateway", "QA");
  const before = contentsOf(swarm.root);
  swarm.ok("init", "lead", "api_gateway", "QA");
  swarm.ok("init");
  expect(swarm.run("init", "lead").code).toBe(2);
  expect(swarm.run("init", "lead", "a_to_b").err).toContain("may not contain");
  expect(contentsOf(swarm.root)).toEqual(before);
  rmSync(swarm.worktree("QA"), { recursive: true });
  swarm.ok("init");
  expect(git(swarm.worktree("QA"), "rev-parse", "--short=10", "HEAD")).toBe(commit);
});

test("init reads the launcher's conf, and works outside git", () => {
  const swarm = new Swarm(makeRepository(`${scratchFolder()}/project`));
  write(
    `${swarm.root}/swarmforge/swarmforge.conf`,
    "\ufeff# swarm\r\nwindow specifier Codex master\r\n\r\nwindow-invisible  coder claude coder batch back-one --yolo\r\n",
  );
  swarm.ok("init", "--tmux-socket", "tmux.sock");
  expect(read(swarm.state("roles.tsv"))).toEndWith("\tswarmforge-coder\tCoder\tclaude\tbatch\tback-one\n");
  expect(read(swarm.state("tmux-socket"))).toBe(`${swarm.root}/tmux.sock\n`);

  swarm.note("specifier", "coder");
  swarm.deliver();
  edit(`${swarm.root}/swarmforge/swarmforge.conf`, "claude coder", "claude elsewhere");
  swarm.ok("init");
  expect([swarm.worktree("coder"), swarm.names("coder", "inbox/new").length]).toEqual([
    `${swarm.root}/.worktrees/elsewhere`,
    1,
  ]);

  const plain = new Swarm(scratchFolder());
  plain.ok("init", "a", "b");
  plain.note("a", "b");
  plain.deliver();
  expect(swarmforge(["claim"], { cwd: plain.worktree("b") }).out).toContain("FROM: a");
});

test("an empty folder named .git is no repository, as it is none to git", () => {
  const above = scratchFolder();
  for (const name of [".git", "plain"]) mkdirSync(`${above}/${name}`);
  expect(new Swarm(`${above}/plain`).ok("init", "a", "b", "--json").json.root).toBe(`${above}/plain`);
  expect(contentsOf(`${above}/.git`)).toEqual({});
});

test.each(["absolute", "relative"])(
  "a copy with %s paths never touches the original, and doctor --fix frees it",
  (paths) => {
    const original = makeSwarm(["lead", "coder"]);
    original.note("lead", "coder");
    write(original.state("tmux-socket"), "/tmp/none\n");
    if (paths === "relative") edit(original.state("roles.tsv"), new RegExp(original.root, "g"), ".");
    const copy = new Swarm(`${scratchFolder()}/copy`);
    cpSync(original.root, copy.root, { recursive: true });
    const before = contentsOf(original.root);
    const inWorktree = (...args) => swarmforge(args, { cwd: `${copy.root}/.worktrees/coder` });
    for (const result of [
      inWorktree("claim"),
      copy.run("daemon", "--once"),
      copy.run("init"),
      copy.run("board", "create", "x", "lead"),
    ]) {
      expect(result).toMatchObject({ code: 1, err: expect.stringContaining("swarmforge doctor --fix") });
    }
    expect(copy.ok("status", "--json").json.outbox).toBe(1);
    copy.ok("doctor", "--fix");
    copy.deliver();
    expect(inWorktree("claim").out).toStartWith(`TASK: ${copy.root}/`);
    git(`${copy.root}/.worktrees/coder`, "commit", "-q", "--allow-empty", "-m", "In the copy");
    expect(copy.log()).toContain("no tmux socket");
    expect(contentsOf(original.root)).toEqual(before);
  },
);

test("a moved project works again after doctor --fix", () => {
  const { root } = makeSwarm(["lead", "coder"]);
  const moved = new Swarm(`${root}-moved`);
  renameSync(root, moved.root);
  expect(moved.run("claim").code).toBe(1);
  moved.ok("doctor", "--fix");
  moved.handOff("coder", "lead", "after");
  expect(moved.faults()).toEqual([]);
});
