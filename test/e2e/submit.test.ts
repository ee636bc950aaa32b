import { expect, test } from "bun:test";
import { existsSync, mkdirSync, rmSync, truncateSync } from "node:fs";
import { basename } from "node:path";
import { exec, git, PROGRAM, swarmforge, UNDER_DENO } from "../support/program.ts";
import { contentsOf, read, scratchFolder, write } from "../support/scratch.ts";
import { headersOf, makeSwarm, queuedPath } from "../support/swarm.ts";

const errorsOf = ({ err }) => err.split("\n").filter((line) => line.startsWith("- "));

test("drafts as people type them give the same handoff as a clean one", () => {
  const swarm = makeSwarm(["lead", "coder", "QA"]);
  const short = swarm.commit("lead");
  const full = git(swarm.root, "rev-parse", "HEAD");
  const clean = `type: git_handoff\nto: coder,QA\npriority: 05\ntask: login\ncommit: ${short}\n`;
  const meaning = (text) => {
    const { json } = swarmforge(["submit", "-", "--dry-run", "--json"], { cwd: swarm.root, input: text });
    return json.error ?? json.handoff.replace(/^(id|created_at): .*\n/gm, "");
  };
  const expected = meaning(clean);
  expect(expected).toContain(
    `to: coder,QA\npriority: 05\ntype: git_handoff\nrole: lead\ntask: login\ncommit: ${short}\n`,
  );
  for (const text of [
    `\ufeff${clean.replaceAll("\n", "\r\n")}`,
    `\n\n${clean.replaceAll("\n", "\n\n")}`,
    clean.replaceAll(": ", ":").trim(),
    clean.replace(/^(\w+): (.*)$/gm, "  $1 :\t$2 \t"),
    clean.replace("type: git_handoff", "Type: GIT_Handoff").replace("to: coder,QA", "TO: Coder  qa,"),
    clean.replace("05", "5"),
    ...["HEAD", full.slice(0, 7), full.toUpperCase()].map((commit) => clean.replace(short, commit)),
    clean.replace(/commit.*/, ""),
  ]) {
    expect(meaning(text)).toEqual(expected);
  }
  for (const [typed, stored] of [
    ["high", "20"],
    ["Normal", "50"],
    ["low", "80"],
  ])
    expect(meaning(clean.replace("05", typed))).toContain(`priority: ${stored}`);
});

test("an invalid draft is kept, and each problem is reported once, with its line", () => {
  const swarm = makeSwarm();
  const result = swarm.draft(
    "lead",
    "type: git_handoff\nto: codr\npriority: urgent\ntsak: login\ncommit: pending\nfrom: me\nmessage: |\n  Two\n  lines\n\nSome prose.\n",
  );
  expect([result.code, result.out]).toEqual([2, ""]);
  expect(result.err).toStartWith(`HANDOFF INVALID: ${swarm.root}/tmp/draft.txt\n\nErrors:\n`);
  expect(errorsOf(result)).toEqual(
    [
      /2: .*'codr'. Did you mean 'coder'\?/,
      /3: .*'urgent'/,
      /4: unknown header 'tsak'. Did you mean 'task'\?/,
      /5: .*'pending'/,
      /6: .*reserved/,
      /7: .*whole value on this line/,
      /11: .*only 'name: value'/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(existsSync(`${swarm.root}/tmp/draft.txt`)).toBe(true);
  expect(swarm.files("lead", "outbox")).toEqual([]);
  expect(errorsOf(swarm.draft("lead", "type: git_handoff\nto: coder\n"))).toEqual([
    "- Missing required header 'task' for git_handoff.",
  ]);
  expect(errorsOf(swarm.draft("lead", "type: git_handoff\nto: coder\ntask: x\ncommit: abcdef1234\n"))).toEqual([
    expect.stringContaining("Line 4: Header 'commit' must name exactly one commit"),
  ]);
});

test("lengths count characters, and text past a limit is refused", () => {
  const swarm = makeSwarm();
  const note = (message) => swarm.draft("lead", `type: note\nto: coder\nmessage: ${message}\n`);
  expect(note("😀".repeat(80)).code).toBe(0);
  expect(note("x".repeat(81)).err).toContain("no longer than 80 characters; got 81");
  for (const message of ["a\x00", "a\x1b[2J"])
    expect(note(message)).toMatchObject({ code: 2, err: expect.stringContaining("control character") });
  expect(swarm.draft("lead", Buffer.from("type: note\nto: coder\nmessage: caf\xe9\n", "latin1")).err).toContain(
    "not UTF-8",
  );
  const huge = write(`${swarm.root}/huge`, "");
  truncateSync(huge, 2 ** 36);
  expect(swarm.run("submit", huge)).toMatchObject({ code: 2, err: expect.stringContaining("limit of 1 MiB") });
  expect(exec(["sh", "-c", 'yes | "$@" submit -', "sh", ...PROGRAM], { cwd: swarm.root }).err).toContain(
    "limit of 1 MiB",
  );
  exec(["mkfifo", `${swarm.root}/fifo`]);
  expect(swarm.run("submit", "fifo").err).toContain("not a regular file");
  expect(swarm.run("submit", "absent")).toMatchObject({ code: 1, err: "Draft file not found: absent\n" });
  expect(swarm.files("lead", "outbox")).toHaveLength(1);
});

test("--dry-run changes nothing", () => {
  const swarm = makeSwarm(["lead", "coder"], { profile: "managed" });
  swarm.commit("lead");
  write(`${swarm.root}/tmp/draft`, "type: git_handoff\nto: coder\ntask: x\n");
  const before = contentsOf(swarm.root);
  expect(swarm.ok("submit", "tmp/draft", "--dry-run").out).toBe("HANDOFF VALID: tmp/draft\nHANDOFF_NOT_QUEUED\n");
  expect(contentsOf(swarm.root)).toEqual(before);
});

test("git runs in the sender's worktree, wherever submit is run and whatever a hook has set", () => {
  const swarm = makeSwarm();
  const commit = swarm.commit("coder");
  const env = { GIT_DIR: `${swarm.root}/.git` };
  const path = queuedPath(
    swarmforge(["submit", "--role", "coder", "--to", "reviewer", "--task", "x"], { cwd: swarm.root, env }),
  );
  expect(path).toStartWith(swarm.folder("coder", "outbox"));
  expect(headersOf(path).commit).toBe(commit);
});

test.skipIf(UNDER_DENO)("a git handoff of HEAD takes one git process, and a note or a claim none", () => {
  const swarm = makeSwarm();
  const commit = swarm.commit("lead");
  const bin = scratchFolder();
  write(`${bin}/git`, `#!/bin/sh\necho >> ${bin}/calls\nexec ${Bun.which("git")} "$@"\n`, 0o755);
  const run = (...args) => expect(swarmforge(args, { cwd: swarm.root, env: { PATH: bin } }).code).toBe(0);
  run("submit", "--to", "coder", "--task", "x", "--commit", commit);
  run("submit", "--to", "coder", "--message", "x");
  run("daemon", "--once");
  run("claim", "--role", "coder");
  expect(read(`${bin}/calls`)).toBe("\n");
});

test("notices tell of uncommitted work, an unreachable commit, a hold and a missing daemon", () => {
  const swarm = makeSwarm(["specifier", "coder"]);
  const foreign = swarm.commit("coder");
  write(`${swarm.root}/forgotten.ts`, "");
  const { code, err } = swarm.run("submit", "--to", "coder", "--task", "x", "--commit", foreign);
  expect(code).toBe(0);
  expect(err).toMatch(
    /uncommitted changes are not included: forgotten.ts.*not reachable.*held for the operator's approval.*No daemon is running/s,
  );
});

test("the same work is refused while the first is live, and only then", async () => {
  const swarm = makeSwarm();
  swarm.commit("lead");
  const args = ["submit", "--to", "coder", "--task", "login"];
  const racers = await Promise.all([1, 2, 3, 4].map(() => swarm.start("lead", ...args).done));
  expect(racers.map(({ code }) => code).sort()).toEqual([0, 2, 2, 2]);
  for (const step of [() => swarm.deliver(), () => swarm.okAs("coder", "claim")]) {
    step();
    expect(swarm.run(...args)).toMatchObject({ code: 2, err: expect.stringContaining("Duplicate active handoff") });
  }
  swarm.okAs("coder", "complete");
  expect(swarm.run(...args).code).toBe(0);
});

test("a duplicate is refused behind a long queue of the same sender's mail", () => {
  const swarm = makeSwarm();
  const args = ["submit", "--to", "reviewer", "--task", "old"];
  swarm.commit("coder");
  swarm.okAs("coder", ...args);
  for (let n = 0; n < 70; n++) swarm.note("coder", "reviewer", `${n}`);
  swarm.deliver();
  expect(swarm.as("coder", ...args)).toMatchObject({ code: 2, err: expect.stringContaining("Duplicate active") });
});

test("a leftover lock and a lost counter are recovered, and no id is reused", async () => {
  const swarm = makeSwarm();
  const sequenceOf = (path) => Number(basename(path).split("_")[2]);
  await Promise.all(
    [1, 2, 3, 4, 5, 6].map((n) => swarm.start("lead", "submit", "--to", "coder", "--message", `${n}`).done),
  );
  expect(swarm.files("lead", "outbox").map(sequenceOf).sort()).toEqual([1, 2, 3, 4, 5, 6]);
  swarm.deliver();
  mkdirSync(swarm.folder("lead", "sequence.lock"));
  write(swarm.folder("lead", "sequence"), "");
  expect(sequenceOf(swarm.note("lead", "coder"))).toBe(7);
  expect(existsSync(swarm.folder("lead", "sequence.lock"))).toBe(false);
  swarm.deliver();
  for (const name of ["sequence", "sent"]) rmSync(swarm.folder("lead", name), { recursive: true });
  expect(sequenceOf(swarm.note("lead", "coder"))).toBe(8);
  expect(read(swarm.folder("lead", "sequence"))).toBe("000008\n");
});

test("a name that would pass 255 bytes is shortened, and everyone still gets the mail", () => {
  const roles = ["a", "b", "c", "d", "e"].map((letter) => letter.repeat(60));
  const swarm = makeSwarm(["lead", ...roles]);
  expect(basename(swarm.note("lead", roles.join()))).toHaveLength(255);
  swarm.deliver();
  for (const role of roles) expect(swarm.okAs(role, "claim").out).toStartWith("TASK: ");
  expect(swarm.faults()).toEqual([]);
});

test("HEAD is not handed off in the middle of a merge, and status shows the conflict even once the work is completed", () => {
  const swarm = makeSwarm();
  swarm.commit("coder", "same", "one");
  swarm.as("coder", "merge", "lead", swarm.commit("lead", "same", "other"));
  expect(swarm.as("coder", "submit", "--to", "reviewer", "--task", "x")).toMatchObject({
    code: 2,
    err: expect.stringContaining("A merge is unfinished"),
  });
  expect(swarm.ok("status").out).toContain("coder has a merge conflict");
});
