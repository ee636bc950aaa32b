import { expect, test } from "bun:test";
import { mkdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { exec, swarmforge } from "../support/program.ts";
import { age, contentsOf, edit, scratchFolder, write } from "../support/scratch.ts";
import { handWritten, julySwarm, makeRepository, makeSwarm } from "../support/swarm.ts";

const errorsIn = (findings) => findings.filter(({ severity }) => severity === "error");

test("on the July tree, unpacked anywhere, the only fault in the mail is its failed broadcast", () => {
  const swarm = julySwarm({ pointed: false });
  const before = contentsOf(swarm.root);
  const { code, json } = swarmforge(["doctor", swarm.root, "--format", "json"], { cwd: "/" });
  expect([code, json.files]).toEqual([1, 46]);
  expect(errorsIn(json.findings)).toEqual([
    expect.objectContaining({ code: "delivery-failed", message: expect.stringContaining("tmux send text failed") }),
  ]);
  expect(swarm.faults().map(({ code: name }) => name)).toEqual(["delivery-failed", "forwarded-not-completed"]);
  expect(swarm.run("doctor", "--fix", "--dry-run").out).toContain("Would point this copy at itself");
  expect(contentsOf(swarm.root)).toEqual(before);
});

test("a tree that lost its empty folders on the way to CI has no errors", () => {
  const swarm = makeSwarm();
  swarm.handOff("lead", "coder", "x");
  swarm.deliver();
  const copy = makeRepository(`${scratchFolder()}/ci`);
  for (const [path, text] of Object.entries(contentsOf(swarm.root)))
    if (path.includes("/.swarmforge/")) write(copy + path, text);
  expect(errorsIn(swarmforge(["doctor", "--json"], { cwd: copy }).json.findings)).toEqual([]);
});

test("a checkout with only the conf has that checked, and one without cannot be", () => {
  const root = makeRepository(`${scratchFolder()}/ci`);
  const doctor = (...flags) => swarmforge(["doctor", ...flags], { cwd: root });
  expect(doctor("--format", "json")).toMatchObject({ code: 2, out: expect.stringContaining('"no-root"') });
  const conf = write(`${root}/swarmforge/swarmforge.conf`, "window a codex master\nwindow b claude b batch\n");
  expect(doctor("--strict")).toMatchObject({ code: 0, out: "0 errors, 0 warnings.\n" });
  write(conf, "model big\nwindow a codex a\n");
  expect([doctor().code, doctor("--json").json.findings.map(({ line }) => line)]).toEqual([0, [undefined, 1]]);
  expect(Object.keys(contentsOf(root)).filter((path) => path.includes(".swarmforge"))).toEqual([]);
});

test("upstream's oddities are well formed", () => {
  const swarm = makeSwarm(["lead", "coder"], { profile: "managed" });
  const note = {
    id: "20260826T224536178441Z_from_New_Task",
    from: "(New Task)",
    to: "lead",
    priority: 50,
    type: "note",
    task_id: "t",
    task: "t",
    created_at: "2026-08-26T22:45:36Z",
  };
  handWritten(swarm.state("handoffs/outbox/50_20260826T224536178441Z_from_New_Task_to_lead.handoff"), note);
  handWritten(swarm.folder("coder", "inbox/in_process/50_retry_t.handoff"), {
    from: "(Retry)",
    to: "coder",
    priority: 50,
    type: "note",
    task: "t",
  });
  const path = edit(swarm.note("coder", "lead"), "\n\n", "\nx-extra: 1\nx-extra: 2\n\n");
  swarm.deliver();
  const sent = swarm.files("coder", "sent")[0];
  exec(["mv", sent, sent.replace("/sent/", "/sent/2026-08-26T22:45:36.178441Z_")]);
  swarm.okAs("lead", "claim");
  edit(swarm.files("lead", "inbox/in_process")[0], "\n\n", "\ncompleted_at: 2999-01-01T00:00:00.123456789Z\n\n");
  expect([path.startsWith(swarm.state("")), swarm.faults()]).toEqual([true, []]);
});

test("on a hand-written file, an odd name and missing headers are warnings", () => {
  const swarm = makeSwarm();
  handWritten(swarm.folder("lead", "outbox/1.handoff"), { id: 1, to: "coder" });
  expect(swarm.faults().map(({ code, severity }) => `${severity} ${code}`)).toEqual([
    "warning name-malformed",
    "warning header-missing",
  ]);
});

test("a swarm at full speed gives no errors or false warnings, even with --fix", async () => {
  const swarm = makeSwarm(["lead", "coder", "tester:batch"]);
  await swarm.daemon();
  let running = true;
  const repeat = async (role, ...commands) => {
    while (running) for (const args of commands) await swarm.start(role, ...args).done;
  };
  const loops = [
    repeat("lead", ["submit", "--to", "coder,tester", "--message", "m"]),
    repeat("coder", ["claim"], ["release"], ["claim"], ["complete"]),
    repeat("tester", ["claim"], ["complete"]),
  ];
  try {
    for (let round = 0; round < 12 || swarm.files("coder", "inbox/completed").length < 5; round++) {
      const { json } = await swarm.start("lead", "doctor", "--json", ...(round % 2 ? ["--fix"] : [])).done;
      expect([json.findings.filter(({ severity }) => severity !== "info"), json.repairs]).toEqual([[], []]);
    }
  } finally {
    running = false;
    await Promise.all(loops);
  }
});

test("any tree gives findings, never a crash or a hang", () => {
  const swarm = makeSwarm();
  const inbox = swarm.folder("coder", "inbox/new");
  truncateSync(write(`${inbox}/huge.handoff`, ""), 2 ** 36);
  write(`${inbox}/long.handoff`, `${"x: y\n".repeat(500_000)}\n`);
  write(`${inbox}/blank.handoff`, `to: a${"\n".repeat(2_000_000)}`);
  write(`${inbox}/\x1b[2J\n::error::.handoff`, "\0");
  for (const path of [
    `${inbox}/fifo.handoff`,
    swarm.state("config.json"),
    swarm.state("tmux-socket"),
    swarm.folder("lead", "sequence"),
  ])
    exec(["mkfifo", path]);
  symlinkSync("/dev/zero", `${inbox}/zero.handoff`);
  symlinkSync("..", `${swarm.worktree("coder")}/loop`);
  symlinkSync(".", swarm.folder("coder", "inbox/in_process/batch_loop"));
  mkdirSync(swarm.state("board/tasks.tsv"), { recursive: true });
  rmSync(swarm.folder("reviewer", "inbox"), { recursive: true });
  write(swarm.folder("reviewer", "inbox"), "");
  if (process.platform === "linux")
    writeFileSync(Buffer.from(`${swarm.folder("lead", "outbox")}/\xff.handoff`, "latin1"), "");

  const { code, json } = swarm.run("doctor", "--json");
  expect(code).toBe(1);
  expect(json.findings.map(({ code: name }) => name)).toEqual(
    expect.arrayContaining(["file-broken", "config-invalid", "board-row-broken", "unreadable", "stray-file"]),
  );
  for (const format of ["text", "github"])
    expect(swarm.run("doctor", "--format", format).out).not.toMatch(/(?!\n)\p{Cc}|^::error::/mu);
  exec(["rm", "-r", swarm.folder("lead", "outbox")]);
});

test("many alike are summarised for people, annotated for GitHub, and listed in JSON", () => {
  const swarm = makeSwarm();
  for (let n = 1000; n < 2000; n++) age(write(swarm.folder("lead", `sent/${n},%.txt`), ""));
  edit(swarm.state("roles.tsv"), /task\n$/, "bulk\n");
  expect(swarm.findings()).toHaveLength(1001);
  const text = swarm.run("doctor").out;
  expect(text).toMatch(
    /^error roles-invalid\n {2}.swarmforge\/roles.tsv:3\n.*warning stray-file \(1000\).*and 995 more.*1 error, 1000 warnings/s,
  );
  expect(text.split("\n").length).toBeLessThan(25);
  const lines = swarmforge(["doctor", "--format", "github"], {
    cwd: swarm.root,
    env: { GITHUB_WORKSPACE: `${swarm.root}/..` },
  }).out.split("\n");
  expect(lines[0]).toStartWith(
    "::error file=project/.swarmforge/roles.tsv,line=3,title=roles-invalid::The receive mode",
  );
  expect(lines[1]).toStartWith("::warning file=project/.swarmforge/handoffs/sent/1000%2C%25.txt,title=stray-file::");
});

test("a mailbox that git tracks is a fixture, not a phantom", () => {
  const swarm = makeSwarm();
  handWritten(`${swarm.root}/fixtures/.swarmforge/handoffs/outbox/x.handoff`, { to: "coder" });
  exec(["git", "add", "-f", "fixtures"], { cwd: swarm.root });
  expect(swarm.findings("--fix")).toEqual([]);
  expect(swarm.files("lead", "outbox")).toEqual([]);
});

test("with its original pruned, a broadcast's copies are held against each other", () => {
  const swarm = makeSwarm();
  swarm.note("lead", "lead,coder,reviewer");
  swarm.deliver();
  rmSync(swarm.files("lead", "sent")[0]);
  edit(swarm.files("coder", "inbox")[0], /$/, "And more.\n");
  expect(swarm.faults()).toEqual([
    expect.objectContaining({ code: "copy-altered", path: expect.stringContaining(".worktrees/coder/") }),
  ]);
});
