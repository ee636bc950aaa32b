import { expect, test } from "bun:test";
import {
  appendFileSync,
  closeSync,
  existsSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeSync,
} from "node:fs";
import { basename } from "node:path";
import { exec, git, launch, PROGRAM } from "../support/program.ts";
import { age, edit, onCleanUp, read, scratchFolder, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm } from "../support/swarm.ts";

const arrived = (swarm, role, count) => until(() => swarm.files(role, "inbox/new").length === count);

test("a broadcast reaches everyone or no one, and a failure lies beside its reason", () => {
  const swarm = makeSwarm();
  write(swarm.state("tmux-socket"), "/nowhere/socket\n");
  handWritten(`${swarm.folder("lead", "outbox")}/10_bad.handoff`, { from: "lead", to: "coder,nobody" });
  const original = read(swarm.note("lead", "coder,reviewer"));
  swarm.deliver();
  expect(read(`${swarm.files("lead", "failed")[0]}.error`)).toBe("unknown recipient nobody\n");
  expect(swarm.files("lead", "sent").map(read)).toEqual([original]);
  for (const role of ["coder", "reviewer"])
    expect(swarm.files(role, "inbox/new").map((path) => headersOf(path).recipient)).toEqual([role]);
});

test("a hand-written file in a subfolder is delivered, under a well-formed name", () => {
  const swarm = makeSwarm();
  swarm.ok("board", "create", "unrelated", "lead");
  const headers = { id: 12345, from: "myagent", to: "coder", type: "git_handoff", task_id: 42, priority: "high" };
  handWritten(`${swarm.folder("reviewer", "outbox")}/myagent.myrole/12345.handoff`, headers, "Free text");
  age(
    write(
      `${swarm.folder("reviewer", "outbox")}/dos.handoff`,
      "\ufeff\r\nFrom:lead\r\n\r\n TO : Coder \r\n\r\nPriority: 5\r\n\r\nHello\r\n",
    ),
  );
  handWritten(`${swarm.folder("reviewer", "outbox/tmp")}/ignored.handoff`, headers);
  swarm.deliver();
  expect(swarm.names("coder", "inbox/new")).toEqual([
    "05_from_lead_to_Coder.handoff",
    "20_from_myagent_to_coder.handoff",
  ]);
  expect(swarm.names("reviewer", "sent")).toEqual(["12345.handoff"]);
  expect(swarm.okAs("coder", "claim").out).toEndWith(
    "FROM: lead\nTYPE: unknown\nPRIORITY: 05\nTHEN: swarmforge complete\nPAYLOAD:\nHello\r\n",
  );
  expect(swarm.okAs("coder", "complete").out).toMatch(/PRIORITY: 20\nTASK_ID: 42\n(THEN: .*\n)+PAYLOAD:\nFree text\n$/);
  expect(swarm.findings().filter(({ severity }) => severity === "error")).toEqual([]);
});

test("a file that is written in place, in pieces, arrives whole", async () => {
  const swarm = makeSwarm();
  await swarm.daemon();
  const fd = openSync(`${swarm.folder("lead", "outbox")}/slow.handoff`, "w");
  const pieces = ["from: lead\nto: coder", ",reviewer\n\nFirst.\n", "Second.\n", "Third.\n"];
  for (const piece of pieces) {
    // The pauses are the subject here. They are short of the 300 ms allowed, so that a busy machine cannot stretch them past it.
    Bun.sleepSync(120);
    writeSync(fd, piece);
  }
  closeSync(fd);
  await arrived(swarm, "reviewer", 1);
  expect(read(swarm.files("reviewer", "inbox/new")[0])).toEndWith("\n\nFirst.\nSecond.\nThird.\n");
});

test("mail that is offered again is not delivered again, in any state or under any name", () => {
  const swarm = makeSwarm(["lead", "coder:batch", "reviewer"]);
  const offered = swarm.note("lead", "coder,reviewer");
  const text = read(offered);
  swarm.deliver();
  rmSync(swarm.files("reviewer", "inbox/new")[0]);
  for (const [command, name] of [
    ["status", basename(offered)],
    ["claim", "renamed.handoff"],
    ["complete", basename(offered)],
  ]) {
    swarm.okAs("coder", command);
    age(write(`${swarm.folder("lead", "outbox")}/${name}`, text));
    swarm.deliver();
    expect([
      swarm.files("coder", "inbox").length,
      swarm.files("reviewer", "inbox").length,
      swarm.files("lead", "outbox").length,
    ]).toEqual([1, 1, 0]);
  }
});

test("the same name with another identity is other mail", () => {
  const swarm = makeSwarm();
  for (const body of ["one\n", "two\n", "two\n", "three\n"]) {
    handWritten(
      `${swarm.folder("lead", "outbox")}/50_from_lead_to_coder.handoff`,
      { id: 1, from: "lead", to: "coder" },
      body,
    );
    swarm.deliver();
  }
  expect(
    ["claim", "complete", "complete", "complete"].map(
      (command) => swarm.okAs("coder", command, "--json").json.items[0]?.body,
    ),
  ).toEqual(["one\n", "two\n", "three\n", undefined]);
  expect(swarm.findings().filter(({ severity }) => severity === "error")).toEqual([]);
});

test("an empty copy is made whole while its original is still in the outbox", () => {
  const swarm = makeSwarm();
  const copy = write(`${swarm.folder("coder", "inbox/new")}/${basename(swarm.note("lead", "coder", "whole"))}`, "");
  swarm.deliver();
  expect(swarm.files("coder", "inbox/new")).toEqual([copy]);
  expect(read(copy)).toEndWith("whole\n");
});

test("files that can be no handoff fail with their reason, and the rest is delivered", () => {
  const swarm = makeSwarm();
  const outbox = swarm.folder("lead", "outbox");
  write(`${outbox}/00_empty.handoff`, "");
  write(`${outbox}/01_binary.handoff`, Buffer.from([0xff, 0xfe, 0]));
  truncateSync(write(`${outbox}/02_huge.handoff`, ""), 2 ** 34);
  symlinkSync("/nowhere", `${outbox}/03_link.handoff`);
  exec(["mkfifo", `${outbox}/04_fifo.handoff`]);
  mkdirSync(`${outbox}/05_folder.handoff`);
  write(`${outbox}/06_control.handoff`, "to: coder\ntask: a\x1b[2J\n\n");
  write(`${outbox}/07_unaddressed.handoff`, "from: lead\n\nHello\n");
  swarm.note("lead", "coder");
  swarm.deliver();
  expect(swarm.files("lead", "failed").map((path) => read(`${path}.error`))).toEqual(
    [
      "is empty",
      "not UTF-8",
      "limit of 8 MiB",
      "symbolic link",
      "not a regular",
      "not a regular",
      "control character",
      "missing to header",
    ].map((reason) => expect.stringContaining(reason)),
  );
  expect(swarm.files("coder", "inbox/new")).toHaveLength(1);
});

test("the lowest priority number goes first, across all outboxes", () => {
  const swarm = makeSwarm();
  swarm.note("lead", "reviewer", "a", "90");
  swarm.note("coder", "reviewer", "b", "10");
  handWritten(`${swarm.folder("reviewer", "outbox")}/zzz.handoff`, { to: "lead", priority: "high" });
  swarm.note("lead", "reviewer", "c", "50");
  swarm.deliver();
  expect([...swarm.log().matchAll(/ delivered .*\/(\w\w)[^/]*$/gm)].map(([, start]) => start)).toEqual([
    "10",
    "zz",
    "50",
    "90",
  ]);
});

test("a passing fault is logged once, holds up no other mail, and heals", async () => {
  const swarm = makeSwarm();
  const inbox = swarm.folder("coder", "inbox/new");
  rmSync(inbox, { recursive: true });
  write(inbox, "a file in the way");
  const stuck = swarm.note("lead", "reviewer,coder", "stuck", "10");
  await swarm.daemon();
  swarm.note("lead", "reviewer", "free");
  await arrived(swarm, "reviewer", 1);
  await until(() => swarm.findings().some(({ code }) => code === "delivery-delayed"));
  expect(existsSync(stuck)).toBe(true);
  rmSync(inbox);
  await Promise.all([arrived(swarm, "coder", 1), arrived(swarm, "reviewer", 2)]);
  expect(swarm.log().match(/ error /g)).toHaveLength(1);
});

test("there is one daemon: a second names the first, and --once beside it is safe", async () => {
  const swarm = makeSwarm();
  const { pid } = await swarm.daemon();
  for (const flags of [[], ["--detach"]])
    expect(swarm.run("daemon", ...flags)).toMatchObject({ code: 1, err: expect.stringContaining(`(pid ${pid})`) });
  const racers = [1, 2, 3, 4, 5, 6].flatMap((n) => [
    swarm.start("lead", "submit", "--to", "coder", "--message", `${n}`),
    swarm.start("lead", "daemon", "--once"),
  ]);
  for (const { done } of racers) expect((await done).code).toBe(0);
  await until(() => swarm.files("lead", "sent").length === 6);
  expect(swarm.files("coder", "inbox/new")).toHaveLength(6);
  expect(swarm.log()).not.toMatch(/ (error|failed) /);
});

test.each(["SIGTERM", "SIGINT", "daemon/stop", "handoffd/stop", "stop", "removal"])(
  "the daemon ends cleanly on %s, but not on SIGHUP",
  async (way) => {
    const swarm = makeSwarm(["lead", "coder"]);
    for (const name of ["daemon/stop", "handoffd/stop"]) write(swarm.state(name), "");
    const daemon = await swarm.daemon();
    daemon.kill("SIGHUP");
    swarm.note("lead", "coder");
    await until(() => swarm.log().includes(" delivered "));
    if (way.startsWith("SIG")) daemon.kill(way);
    else if (way === "stop") expect(swarm.ok("stop")).toMatchObject({ out: "", err: "" });
    else if (way === "removal") renameSync(swarm.state(""), `${swarm.root}/gone`);
    else write(swarm.state(way), "");
    expect((await daemon.done).code).toBe(0);
    expect(existsSync(swarm.state(way === "removal" ? "" : "daemon/handoffd.pid"))).toBe(false);
    if (way !== "removal") expect(swarm.log()).toEndWith(" stopped\n");
  },
);

test("--detach returns once the daemon is ready, and a killed one leaves no lock", async () => {
  const swarm = makeSwarm();
  onCleanUp(() => swarm.run("stop"));
  const { pid } = swarm.ok("daemon", "--detach", "--json").json;
  expect(swarm.ok("status", "--json").json.daemon).toMatchObject({ running: true, pid });
  process.kill(pid, "SIGKILL");
  await until(() => !swarm.ok("status", "--json").json.daemon.running);
  expect(swarm.ok("daemon", "--detach", "--json").json.pid).not.toBe(pid);
});

test("stop ends upstream's daemon of this project, and no other process", async () => {
  const [swarm, other] = [makeSwarm(["lead"]), makeSwarm(["lead"])];
  const script = write(`${swarm.root}/handoffd.bb`, "while :; do sleep 0.05; done\n");
  const recorded = (command) => {
    const process = launch(command);
    write(swarm.state("daemon/handoffd.pid"), `${process.pid}\n`);
    return process;
  };
  for (const command of [
    ["sleep", "100"],
    ["sh", script, other.root],
    [...PROGRAM, "daemon", other.root],
  ]) {
    const stranger = recorded(command);
    swarm.ok("stop");
    expect(exec(["kill", "-0", `${stranger.pid}`]).code === 0 && stranger.isRunning()).toBe(true);
    expect(await Promise.race([stranger.done, Bun.sleep(20)])).toBeUndefined();
  }
  const upstream = recorded(["sh", script, swarm.root]);
  for (const flags of [[], ["--once"]])
    expect(swarm.run("daemon", ...flags).err).toContain(
      `Upstream's daemon is already running for ${swarm.root} (pid ${upstream.pid})`,
    );
  expect((await swarm.start("lead", "stop").done).code).toBe(0);
  await upstream.done;
});

test("edits are picked up while it runs, and a broken one keeps the last good version", async () => {
  const swarm = makeSwarm(["lead", "coder"]);
  await swarm.daemon();
  appendFileSync(swarm.state("roles.tsv"), "late\tlate\t.worktrees/late\n");
  swarm.note("lead", "late");
  await until(() => swarm.log().includes(" delivered "));
  const [outbox, inbox] = [swarm.folder("lead", "outbox"), swarm.folder("coder", "inbox/new")];
  write(swarm.state("roles.tsv"), "nonsense\n");
  write(swarm.state("config.json"), "{");
  handWritten(`${outbox}/x.handoff`, { to: "coder" });
  await until(() => existsSync(`${inbox}/50_from_unknown_to_coder.handoff`));
  await until(() => /config-error .*roles.tsv is broken.*config-error .*config.json is broken/s.test(swarm.log()));
});

test("it outlives deleted folders, which also lose it its watch events", async () => {
  const swarm = makeSwarm();
  const { pid } = await swarm.daemon();
  for (const count of [1, 2]) {
    for (const folder of [swarm.folder("coder", ""), swarm.folder("reviewer", "")])
      if (count === 1) rmSync(folder, { recursive: true });
    for (const name of ["locks", "daemon"]) renameSync(swarm.state(name), `${swarm.root}/${name}-${count}`);
    swarm.note("coder", "reviewer");
    await arrived(swarm, "reviewer", count);
    await until(
      () => existsSync(swarm.state("daemon/handoffd.pid")) && swarm.ok("status", "--json").json.daemon.pid === pid,
    );
  }
});

test("a clock that was set back delays no mail and disorders no stamps", async () => {
  const swarm = makeSwarm();
  const path = edit(swarm.note("lead", "coder"), /created_at: \d{4}/, "created_at: 2999");
  rmSync(swarm.folder("lead", "first_offer"), { recursive: true });
  age(path, -86_400);
  await swarm.daemon();
  swarm.okAs("coder", "claim", "--wait");
  swarm.okAs("coder", "complete");
  expect(headersOf(swarm.files("coder", "inbox/completed")[0]).completed_at).toStartWith("2999");
  expect(swarm.faults()).toEqual([]);
});

test.skipIf(!existsSync("/dev/shm") || statSync("/dev/shm").dev === statSync("/tmp").dev)(
  "a worktree may lie on another file system",
  () => {
    const swarm = makeSwarm(["lead", "coder"], { profile: "managed" });
    const far = `${scratchFolder("/dev/shm")}/far`;
    git(swarm.root, "worktree", "add", "-q", far);
    edit(swarm.state("roles.tsv"), swarm.worktree("coder"), far);
    swarm.note("coder", "lead,coder");
    swarm.deliver();
    expect([swarm.files("coder", "sent").length, swarm.files("lead", "outbox").length]).toEqual([1, 0]);
    expect(swarm.okAs("coder", "claim").out).toStartWith("TASK: /dev/shm/");
    expect(swarm.faults()).toEqual([]);
  },
);

test("the log is bounded", () => {
  const swarm = makeSwarm();
  for (const _ of [1, 2]) {
    truncateSync(write(swarm.state("daemon/handoffd.log"), ""), 5 * 2 ** 20);
    swarm.note("lead", "coder");
    swarm.deliver();
    expect(swarm.log()).toMatch(/^\S+ delivered /);
  }
  expect(existsSync(swarm.state("daemon/handoffd.log.2"))).toBe(false);
});

test("a message that merely begins like a later one is whole, and both arrive", () => {
  const swarm = makeSwarm();
  const offers = [
    ["a", ""],
    ["b", "ping\n"],
    ["c", "ping\nagain\n"],
    ["50_x", "one\n"],
    ["50_x", "one\ntwo\n"],
    ["50_x", "one\ntwo\nthree\n"],
  ];
  for (const [name, body] of offers) {
    handWritten(`${swarm.folder("lead", "outbox")}/${name}.handoff`, { from: "lead", to: "coder" }, body);
    swarm.deliver();
  }
  swarm.okAs("coder", "claim");
  const bodies = offers
    .map(() => swarm.okAs("coder", "complete", "--json").json.completed)
    .map(([path]) => read(path).split("\n\n")[1]);
  expect(bodies).toEqual(offers.map(([, body]) => body));
});

test("a queued file that was copied or linked under another name arrives once", () => {
  const swarm = makeSwarm();
  const path = swarm.note("lead", "coder");
  age(write(path.replace("/50_", "/10_"), read(path)));
  swarm.deliver();
  linkSync(path.replace("/outbox/", "/sent/"), path);
  swarm.deliver();
  expect([swarm.files("coder", "inbox").length, swarm.files("lead", "outbox")]).toEqual([1, []]);
});

test("urgent mail overtakes a long backlog", async () => {
  const swarm = makeSwarm();
  const text = read(swarm.note("lead", "coder", "bulk", "90"));
  const outbox = swarm.folder("lead", "outbox");
  for (let n = 100_000; n < 103_000; n++)
    age(
      write(
        `${outbox}/90_20270101T000000Z_${n}_from_lead_to_coder.handoff`,
        text.replace(/id: .*/, `id: 20270101T000000Z_${n}_from_lead`),
      ),
    );
  const [urgent, sent] = [handWritten(`${swarm.root}/00_urgent.handoff`, { to: "lead" }), swarm.folder("lead", "sent")];
  const target = `${swarm.folder("reviewer", "outbox")}/00_urgent.handoff`;
  // Frozen once the backlog has begun to move, so that however slow this test is, the urgent file arrives in its midst.
  const daemon = launch([...PROGRAM, "daemon"], { cwd: swarm.root });
  while (readdirSync(sent).length === 0) await Bun.sleep(0);
  daemon.kill("SIGSTOP");
  renameSync(urgent, target);
  const left = readdirSync(outbox).length;
  daemon.kill("SIGCONT");
  await until(() => swarm.log().match(/ delivered /g)?.length === 3002);
  const overtaken =
    swarm
      .log()
      .split("00_urgent")[1]
      .match(/ delivered /g)?.length ?? 0;
  expect(overtaken).toBeGreaterThanOrEqual(left - 1500);
});

test("the daemon works on with its output closed", async () => {
  const swarm = makeSwarm();
  launch(["sh", "-c", 'exec "$@" daemon >&- 2>&-', "sh", ...PROGRAM], { cwd: swarm.root });
  swarm.note("lead", "coder");
  await arrived(swarm, "coder", 1);
});

// Root reads anything, unless it gives up the capabilities for that.
const UNPRIVILEGED = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : ["env"];

test.skipIf(!Bun.which(UNPRIVILEGED[0]))(
  "an unreadable file that sorts first stays, is reported, and holds up nothing",
  () => {
    const swarm = makeSwarm();
    const run = (...args) => exec([...UNPRIVILEGED, ...PROGRAM, ...args], { cwd: swarm.root });
    const locked = swarm.note("lead", "coder", "locked", "00");
    swarm.note("lead", "coder", "free");
    exec(["chmod", "0", locked]);
    expect(run("daemon", "--once")).toMatchObject({ code: 0, err: expect.stringContaining("EACCES") });
    expect([swarm.files("lead", "outbox"), swarm.files("coder", "inbox").length]).toEqual([[locked], 1]);
    expect(run("doctor", "--json").json.findings.map(({ code }) => code)).toContain("unreadable");
  },
);
