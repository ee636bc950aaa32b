// A full disk, missing locks, a wrong clock: each is named, and none loses, doubles or reorders mail.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { exec, launch, PROGRAM, succeeded } from "../support/program.ts";
import { read, scratchFolder, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm } from "../support/swarm.ts";

const works = (...command) => Bun.which(command[0]) !== null && exec(command).code === 0;
const CAN_MOUNT = works("unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp");
const CAN_TRACE = works("strace", "-o", "/dev/null", "true");

const NOTE = ["submit", "--role", "lead", "--to", "coder", "--message", "hello"];

/** The program, with some of its system calls tampered with. */
const tampered = (calls, how, ...args) => [
  "strace",
  "-f",
  "-o",
  "/dev/null",
  `-etrace=${calls}`,
  `-einject=${calls}:${how}`,
  ...PROGRAM,
  ...args,
];

test.skipIf(!CAN_MOUNT)(
  "a disk that is really full is named within 20 s, and mail flows once there is room",
  async () => {
    const mount = scratchFolder();
    const holder = launch([
      "unshare",
      "-rm",
      "sh",
      "-c",
      `mount -t tmpfs -o size=2m none ${mount} && echo ready && exec sleep 600`,
    ]);
    await until(holder.output);
    const inside = (...command) => [
      "nsenter",
      "-t",
      `${holder.pid}`,
      "-U",
      "-m",
      "--preserve-credentials",
      "env",
      "-C",
      mount,
      ...command,
    ];
    const run = (...args) => exec(inside(...PROGRAM, ...args));
    const seen = `/proc/${holder.pid}/root${mount}`;
    succeeded(run("init", "lead", "coder"));
    write(`${seen}/.swarmforge/config.json`, '{"wake":{"enabled":false}}');
    const daemon = launch(inside(...PROGRAM, "daemon"));
    await until(() => existsSync(`${seen}/.swarmforge/daemon/handoffd.pid`));
    daemon.kill("SIGSTOP");
    succeeded(run(...NOTE));
    expect(() => writeFileSync(`${seen}/filler`, Buffer.alloc(3_000_000))).toThrow(/ENOSPC/);
    daemon.kill("SIGCONT");
    const stall = await until(
      () => run("status", "--json").json.stalls.find(({ code }) => code === "delivery-delayed"),
      20_000,
    );
    expect([stall.message, run("doctor", "--strict").code]).toEqual([expect.stringMatching(/is full|no space/), 1]);
    rmSync(`${seen}/filler`);
    expect(run("claim", "--role", "coder", "--wait", "--timeout", "30").out).toContain("hello");
  },
);

test.skipIf(!CAN_MOUNT).each(["basic", "managed"])(
  "a sandbox's refusal lists the folders that are enough to open (%s)",
  (profile) => {
    const swarm = makeSwarm(undefined, { profile });
    swarm.handOff("lead", "coder", "t");
    swarm.deliver();
    const cwd = swarm.worktree("coder");
    // Under the settings on trial, which may have git keep more folders.
    succeeded(exec(["sh", "-c", "git commit -q --allow-empty -m Earlier"], { cwd }));
    const confined = (writable, ...command) => {
      const opening = [cwd, ...writable].map((folder) => `mkdir -p ${folder} && mount --bind ${folder} ${folder}`);
      const closing = `mount --rbind ${swarm.root} ${swarm.root} && mount -o remount,bind,ro ${swarm.root}`;
      return exec([
        "unshare",
        "-rm",
        "sh",
        "-c",
        [...opening, closing, `cd ${cwd}`, 'exec "$@"'].join(" && "),
        "sh",
        ...command,
      ]);
    };
    const { code, err } = confined([], ...PROGRAM, "claim");
    expect([code, err]).toEqual([1, expect.stringContaining("swarmforge up")]);
    const folders = err.match(/(?<=^- ).*/gm);
    const run = (...args) => succeeded(confined(folders, ...PROGRAM, ...args));
    run("claim");
    run("merge", "lead", headersOf(swarm.files("coder", "inbox/in_process")[0]).commit);
    write(`${cwd}/mine.txt`, "");
    succeeded(confined(folders, "sh", "-c", "git add mine.txt && git commit -qm Work"));
    const submit = () => run("submit", "--to", "reviewer", "--task", "t").out;
    expect(profile === "managed" ? submit() && submit() : submit()).toStartWith("HANDOFF QUEUED");
  },
);

test("a suspended daemon shows as a stall", async () => {
  const swarm = makeSwarm();
  swarm.configure({ wake: { enabled: false } });
  const daemon = await swarm.daemon();
  daemon.kill("SIGSTOP");
  handWritten(swarm.folder("lead", "outbox/a.handoff"), { from: "lead", to: "coder" });
  const stall = await until(() => swarm.ok("status", "--json").json.stalls[0], 20_000);
  expect(stall.code).toMatch(/delivery-delayed|heartbeat-stale/);
});

test.skipIf(!existsSync("/proc/locks"))("a lock that cannot be had names its holder", async () => {
  const { lock } = await import("../../src/system/fs/lock.ts");
  const path = `${scratchFolder()}/queue.lock`;
  const holder = launch(["flock", "--no-fork", path, "sh", "-c", "echo ready; exec sleep 600"]);
  await until(holder.output);
  holder.kill("SIGSTOP");
  await until(() => /\) T /.test(read(`/proc/${holder.pid}/stat`)));
  expect(lock(path, "exclusive", { patienceMs: 0 })).rejects.toThrow(
    `pid ${holder.pid} (sleep 600), which is suspended`,
  );
});

test.skipIf(!CAN_TRACE)("mail is delivered once although locks/ is deleted while its holder is paused", async () => {
  const swarm = makeSwarm();
  swarm.note("lead", "coder");
  const renames = "?rename,?renameat,renameat2";
  const paused = launch(tampered(renames, "delay_enter=1500000:when=1", "daemon", "--once"), { cwd: swarm.root });
  await until(() => readdirSync(swarm.folder("coder", ""), { recursive: true }).some((name) => name.endsWith(".tmp")));
  rmSync(swarm.state("locks"), { recursive: true });
  swarm.deliver();
  swarm.okAs("coder", "claim");
  await paused.done;
  expect(swarm.files("coder", "inbox")).toHaveLength(1);
});

test.skipIf(!CAN_TRACE).each([
  ["locks", "flock", "error=ENOLCK"],
  ["hard links", "?link,linkat", "error=EPERM"],
])("a file system without %s is named by submit and by doctor", (lacking, calls, how) => {
  const swarm = makeSwarm();
  const run = (...args) => exec(tampered(calls, how, ...args), { cwd: swarm.root });
  expect(run(...NOTE)).toMatchObject({ code: 1, err: expect.stringContaining(`file system with ${lacking}`) });
  expect(run("doctor", "--json").json.findings).toMatchObject([
    { code: "file-system-unfit", severity: "error", message: expect.stringContaining(lacking) },
  ]);
  expect(run("status", "--json").json.daemon.running).toBe(false);
  expect(swarm.files("lead", "outbox")).toEqual([]);
});

test.skipIf(!existsSync("/dev/full"))("a submit that cannot print says that its handoff is queued", () => {
  const swarm = makeSwarm();
  const { err } = exec(["sh", "-c", '"$@" >/dev/full', "sh", ...PROGRAM, ...NOTE], { cwd: swarm.root });
  expect(err).toContain(swarm.files("lead", "outbox")[0]);
  expect(err).toMatch(/Do not/);
});

test("one sender's order is kept when the clock steps back", async () => {
  const { Queue } = await import("../support/in-process.ts");
  const queue = new Queue(["lead", "coder:batch"]);
  const realNow = Date.now;
  try {
    Date.now = () => realNow() + 3_600_000;
    await queue.note("lead", "coder", "first");
  } finally {
    Date.now = realNow;
  }
  const second = queue.swarm.note("lead", "coder", "second");
  expect(Date.parse(headersOf(second).created_at)).toBeLessThanOrEqual(Date.now());
  await queue.deliver();
  expect(await queue.claim("coder")).toEqual(["first", "second"]);
});

test("an 8 MB list of recipients is refused in a few words", () => {
  const swarm = makeSwarm();
  const to = "a,".repeat(4_000_000);
  handWritten(swarm.folder("lead", "outbox/big.handoff"), {
    from: "lead",
    to,
    priority: 50,
    type: "note",
    message: "hi",
  });
  swarm.deliver();
  const reasons = [
    read(swarm.folder("lead", "failed/big.handoff.error")),
    swarm.draft("lead", `type: note\nto: ${to.slice(0, 50_000)}\npriority: 50\nmessage: hi\n`).err,
  ];
  for (const reason of reasons) expect([reason.includes("limit"), reason.length < 500]).toEqual([true, true]);
  expect(swarm.run("doctor").out.length).toBeLessThan(2000);
});

test.each([
  ["an inbox", (swarm) => swarm.folder("coder", "inbox/new")],
  ["the held mail", (swarm) => swarm.folder("lead", "pending_approval")],
])("%s that cannot be read is not taken for empty", (_, folderOf) => {
  const swarm = makeSwarm();
  const folder = folderOf(swarm);
  rmSync(folder, { recursive: true, force: true });
  symlinkSync(folder, folder);
  expect(swarm.ok("status", "--json").json.stalls).toMatchObject([{ code: "unreadable", path: folder }]);
  expect(swarm.faults().map(({ code }) => code)).toContain("unreadable");
});

test.each(["journal", "board/tasks.tsv", "config.json"])("a %s that cannot be read is not taken for absent", (name) => {
  const swarm = makeSwarm();
  swarm.ok("task", "one");
  rmSync(swarm.state(name), { recursive: true, force: true });
  symlinkSync(swarm.state(name), swarm.state(name));
  expect([swarm.run("task", "two").code, swarm.run("doctor").code]).toEqual([1, 1]);
});
