// Workers on other machines, through a real nats-server on loopback.

import { describe, expect, test } from "bun:test";
import { appendFileSync, existsSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { parseToken } from "../../src/relay/token.ts";
import { readDaemonReport } from "../../src/store/daemon-state.ts";
import { withStandIn } from "../support/launched.ts";
import { joined, makeHome, NO_NATS, tryJoin, withMachine } from "../support/machines.ts";
import { exec, git, succeeded } from "../support/program.ts";
import { becomes, contentsOf, edit, read, scratchFolder, until, write } from "../support/scratch.ts";
import { headersOf, linesOf } from "../support/swarm.ts";
import { NO_TMUX } from "../support/tmux.ts";

const PROFILES = ["basic", "managed"];
const has = (root, commit) => exec(["git", "merge-base", "--is-ancestor", commit, "HEAD"], { cwd: root }).code === 0;
const filesWith = (folder, text) =>
  Object.entries(contentsOf(folder)).flatMap(([path, content]) => (content.includes(text) ? path : []));
const areSound = (...hosts) => becomes(() => hosts.flatMap((host) => host.faults()), []);
const isSettled = (home, gpu) => home.link("gpu").pending.length + gpu.link().pending.length === 0;

async function start(home, ...names) {
  for (const name of names) {
    home.ok("task", name, "--text", `Build ${name}.`);
    await home.work("planner");
  }
}

describe.skipIf(NO_NATS)("a lent worker", () => {
  test.each(PROFILES)("takes a task with its commit and its card, and hands it on (%s)", async (profile) => {
    const { home, gpu, token } = await withMachine(["coder"], undefined, { profile });
    expect([
      token.split("\n").length,
      git(gpu.root, "branch", "--show-current"),
      read(`${gpu.root}/README.md`),
    ]).toEqual([2, "main", "A project\n"]);
    expect(readdirSync(`${gpu.root}/.worktrees`)).toEqual(["coder"]);
    await start(home, "a");
    await gpu.has("coder", "inbox/in_process");
    expect([home.tasks(), home.status().roles[1].workers[0].machine]).toEqual([{ a: "working coder" }, "gpu"]);
    expect(home.ok("status").out).toMatch(/^coder on gpu +unknown +a .*^gpu +coder +\S+ ago/ms);
    const { out, commit } = await gpu.work("coder");
    expect(out).toContain("CARD: a\nBuild a.\n");
    for (const role of ["qa", "planner"]) await home.work(role);
    await home.reaches({ a: "done" });
    await home.has("coder", "inbox/completed");
    expect(has(home.root, commit)).toBe(true);
    expect(
      home.ok("trace", "a", "--json").json.handoffs.map(({ recipient, state }) => `${recipient} ${state}`),
    ).toEqual(["planner", "coder", "qa", "planner"].map((role) => `${role} completed`));
    await areSound(home, gpu);
    await becomes(() => [...home.status().stalls, ...gpu.status().stalls], []);

    const keys = [`${home.root}/.git/swarmforge/keys`, `${gpu.root}/.git/swarmforge/keys`];
    const secrets = keys.flatMap((folder) => readdirSync(folder).map((name) => statSync(`${folder}/${name}`)));
    expect(new Set(secrets.filter((stats) => stats.isFile()).map(({ mode }) => mode & 0o777))).toEqual(
      new Set([0o600]),
    );
    for (const secret of [parseToken(token).key, token.trim()])
      expect([home, gpu].flatMap((host) => filesWith(host.state(""), secret))).toEqual([]);
  });

  test("shares its pool with workers at home and on a third machine, whose ids stay apart", async () => {
    const { home, gpu } = await withMachine(["coder@2"], ["planner", "coder:3", "qa"]);
    const mac = await joined(home.invite("mac", "coder@3")).startDaemon();
    mac.commits = 2000;
    await start(home, "a", "b", "c");
    await Promise.all([gpu.has("coder@2", "inbox/in_process"), mac.has("coder@3", "inbox/in_process")]);
    await Promise.all([gpu.work("coder@2"), mac.work("coder@3"), home.work("coder")]);
    await home.has("qa", "inbox/new", 3);
    const sent = home.files("qa", "inbox/new").map(headersOf);
    expect([sent.map(({ sent_by }) => sent_by).sort(), new Set(sent.map(({ id }) => id.slice(17))).size]).toEqual([
      ["coder", "coder@2", "coder@3"],
      3,
    ]);
    const { task } = sent.find(({ sent_by }) => sent_by === "coder@3");
    while (linesOf(home.okAs("qa", "claim").out, "TASK_NAME")[0] !== task) home.follow("qa");
    home.okAs("qa", "return", "--message", "Mend it.");
    expect((await mac.work("coder@3")).out).toMatch(/^RETURNED: .*^Mend it\.$/ms);
  });

  test("returns one task of a batch, and hands on the rest", async () => {
    const home = await makeHome(["planner", "coder:batch", "qa"]);
    await start(home, "a", "b", "c");
    const gpu = await joined(home.invite("gpu", "coder")).startDaemon();
    await gpu.has("coder", "inbox/in_process", 3);
    gpu.okAs("coder", "claim");
    gpu.okAs("coder", "return", "--task", "b", "--message", "Unclear.");
    await home.reaches({ a: "working coder", b: "queued planner", c: "working coder" });
    await home.has("coder", "inbox/in_process", 2);
    await gpu.work("coder");
    await home.reaches({ a: "queued qa", b: "queued planner", c: "queued qa" });
    await home.has("coder", "inbox/completed", 3);
    await areSound(home, gpu);
  });

  test.each([
    ["basic", /complete/],
    ["basic", undefined],
    ["managed", undefined],
  ])(
    "is held at home, and gets its work back with the operator's comment (%s, skipping %s)",
    async (profile, skipping) => {
      const { home, gpu } = await withMachine(["coder"], undefined, {
        profile,
        config: { approval: { after: ["coder"] } },
      });
      await start(home, "a");
      const { results } = await gpu.work("coder", skipping);
      expect(results[0].err).toContain("held for the operator's approval");
      await home.reaches({ a: "held coder" });
      home.ok("reject", "a", "--comment", "Add a test.");
      await until(() => gpu.as("coder", "claim").out.includes("COMMENT: Add a test."));
      const { commit } = await gpu.work("coder");
      await home.reaches({ a: "held coder" });
      home.ok("approve", "a");
      await home.has("qa", "inbox/new");
      const { artifacts, ...sent } = headersOf(home.files("qa", "inbox/new")[0]);
      expect([sent.commit, artifacts?.split(",").length]).toEqual([commit, profile === "managed" ? 3 : undefined]);
      await home.has("coder", "inbox/completed");
      await areSound(home, gpu);
    },
  );

  test("is told of a cancellation that came while its machine was away, with what to revert", async () => {
    const { home, gpu } = await withMachine();
    await start(home, "a");
    const { commit } = await gpu.work("coder", /submit|complete/);
    await gpu.stopDaemon();
    home.ok("cancel", "a", "--message", "Not needed.");
    gpu.follow("coder", /merge/);
    await gpu.startDaemon();
    const { out } = await until(() => [gpu.as("coder", "claim")].find((told) => told.out.includes(commit)));
    expect(out).toMatch(RegExp(`^CANCELLED: .*git revert .*${commit}.*\nCOMMENT: Not needed.`, "m"));
    await until(() => isSettled(home, gpu));
    gpu.follow("coder");
    await home.has("coder", "inbox/completed");
    expect([home.tasks(), home.files("qa", "inbox/new")]).toEqual([{ a: "cancelled" }, []]);
  });

  test.each(["before", "after"])(
    "hands on the rest of a batch once, when it hears of a cancellation %s it has",
    async (when) => {
      const home = await makeHome(["planner", "coder:batch", "qa"]);
      await start(home, "a", "b");
      const gpu = await joined(home.invite("gpu", "coder")).startDaemon();
      await gpu.work("coder", /submit|complete/);
      if (when === "after") await gpu.stopDaemon();
      home.ok("cancel", "b");
      if (when === "before") await until(() => gpu.okAs("coder", "claim").out.includes("CANCELLED"));
      gpu.follow("coder");
      if (when === "after") await gpu.startDaemon();
      await home.has("coder", "inbox/completed", 2);
      await until(() => isSettled(home, gpu));
      await home.has("qa", "inbox/new");
      expect([gpu.okAs("coder", "claim").out, home.tasks()]).toEqual(["NO_TASK\n", { a: "queued qa", b: "cancelled" }]);
      expect(gpu.run("down", "--remove").code).toBe(0);
    },
  );

  test.each(["before", "after"])("has its result set aside, if it is sent %s it hears of the release", async (when) => {
    const { home, gpu } = await withMachine(["coder@2"], ["planner", "coder:2", "qa"]);
    await start(home, "a");
    const { commit } = await gpu.work("coder@2", /submit|complete/);
    await gpu.stopDaemon("SIGKILL");
    home.ok("release", "--role", "coder@2");
    const other = await home.work("coder");
    if (when === "before") gpu.send("coder@2", "qa", "a");
    await gpu.startDaemon();
    await gpu.has("coder@2", "inbox/in_process", 0);
    if (when === "after") gpu.okAs("coder@2", "submit", "--to", "qa", "--task", "A");
    await home.has("coder", "set_aside");
    await until(() => isSettled(home, gpu));
    expect(home.files("qa", "inbox/new").map((path) => headersOf(path).commit)).toEqual([other.commit]);
    expect(read(`${home.files("coder", "set_aside")[0]}.error`)).toContain(
      `taken back. Its commit, ${commit}, is kept`,
    );
    git(home.root, "gc", "--quiet", "--prune=now");
    expect(git(home.root, "cat-file", "-t", commit)).toBe("commit");

    await start(home, "b");
    await gpu.has("coder@2", "inbox/in_process");
    const [, reverting] = /first run: (git revert .*)/.exec(gpu.okAs("coder@2", "claim").err);
    expect(reverting).toBe(`git revert --no-edit ${commit}`);
    succeeded(gpu.shell("coder@2", reverting));
    expect(gpu.okAs("coder@2", "claim").err).not.toContain("taken back");
  });

  test("drops a task as any worker does, may send it late, and doubles nothing by repeating itself", async () => {
    const { home, gpu } = await withMachine();
    await start(home, "a");
    const { results } = await gpu.work("coder", /submit/);
    expect(results[0].err).toContain("DROPPED:");
    await home.reaches({ a: "dropped coder" });
    gpu.send("coder", "qa", "a");
    await home.reaches({ a: "queued qa" });

    await start(home, "b");
    await gpu.work("coder", /complete/);
    await home.has("qa", "inbox/new", 2);
    gpu.send("coder", "qa", "b");
    await until(() => home.log().includes("already-delivered gpu"));
    expect(home.files("qa", "inbox/new")).toHaveLength(2);
  });

  test("never waits for the network: its notes go in order, once the hub is back", async () => {
    const { home, gpu } = await withMachine();
    expect(home.ok("hub", "stop").err).toContain("workers of gpu wait");
    const messages = Array.from({ length: 40 }, (_, index) => `note ${index}`);
    for (const message of messages) gpu.note("coder", "qa", message);
    await until(() => gpu.trouble().includes("This machine is cut off"));
    expect(gpu.run("status", "--check").code).toBe(0);
    home.ok("hub", "start");
    await home.has("qa", "inbox/new", 40);
    expect(home.files("qa", "inbox/new").map((path) => headersOf(path).message)).toEqual(messages);
  });

  test("gets its work, though a neighbour's mailbox cannot be read", async () => {
    const { home, gpu } = await withMachine(["coder", "qa"]);
    const folder = gpu.folder("qa", "inbox/in_process");
    rmSync(folder, { recursive: true });
    symlinkSync(folder, folder);
    await until(() => home.status().stalls.some(({ message }) => /^On gpu: .*ELOOP/.test(message)));
    home.note("planner", "coder");
    await gpu.work("coder");
    await home.has("coder", "inbox/completed");
  });

  test("is free again after a cancellation, whatever the task's other holders do", async () => {
    const { home, gpu } = await withMachine();
    home.handOff("planner", "coder,qa", "a");
    await Promise.all([gpu.work("coder", /./), home.work("qa", /submit|complete/)]);
    home.ok("cancel", "a");
    await until(() => gpu.okAs("coder", "claim").out.includes("CANCELLED"));
    home.commit("qa");
    home.follow("qa");
    await until(() => gpu.follow("coder") && home.files("coder", "inbox/completed").length === 1);
  });

  test("gives its work back if its mailbox is deleted", async () => {
    const { home, gpu } = await withMachine();
    home.note("planner", "coder");
    await gpu.has("coder", "inbox/in_process");
    rmSync(gpu.folder("coder", ""), { recursive: true });
    await home.has("coder", "inbox/new");
    await until(() =>
      home.status().stalls.some(({ code, message }) => code === "mailbox-lost" && message.startsWith("On gpu")),
    );
    expect(home.findings().find(({ code }) => code === "mailbox-lost").fixable).toBe(false);
    gpu.run("doctor", "--fix");
    await gpu.has("coder", "inbox/in_process");
  });

  test("is refused at home, as the home's commands are on its machine", async () => {
    const { home, gpu } = await withMachine();
    const codeOf = (host, ...args) => host.run(...args, "--json").json.error.code;
    expect([codeOf(home, "claim", "--role", "coder"), codeOf(home, "attach", "coder")]).toEqual([
      "worker-lent",
      "worker-lent",
    ]);
    for (const args of [["task", "a"], ["release", "--role", "coder"], ["cancel", "a"], ["hub", "start"], ["board"]])
      expect(codeOf(gpu, ...args)).toBe("not-home");
    expect([
      codeOf(gpu, "init", "other"),
      codeOf(gpu, "daemon", "--once"),
      codeOf(gpu, "claim", "--role", "qa"),
    ]).toEqual(["bad-roles", "usage", "unknown-role"]);
    expect([codeOf(home, "hub", "invite", "mac", "planner"), codeOf(home, "hub", "invite", "mac", "coder")]).toEqual([
      "not-lendable",
      "not-lendable",
    ]);
    expect([codeOf(home, "hub", "invite", "../x", "qa"), codeOf(home, "hub", "revoke", "mac")]).toEqual([
      "usage",
      "unknown-machine",
    ]);
    expect(home.run("down", "--remove").err).toContain("swarmforge hub revoke gpu");
  });

  test("follows the home's conf and prompts, and sees no other worker's arguments", async () => {
    const { home, gpu } = await withMachine(["coder@2"], ["planner", "coder:2", "qa"]);
    const conf = `${home.root}/swarmforge/swarmforge.conf`;
    write(`${home.root}/swarmforge/roles/coder.prompt`, "Write it in Rust.\n");
    edit(conf, /^window qa .*/m, "window tester none tester --key hunter2\n$&");
    home.ok("init");
    await until(() => /then tester.*Write it in Rust/s.test(gpu.okAs("coder@2", "prompt").out));
    expect(filesWith(gpu.root, "hunter2")).toEqual([]);
    home.note("planner", "coder");
    await gpu.has("coder@2", "inbox/in_process");
    edit(conf, /^(window coder@2 \S+) \S+/m, "$1 none");
    expect(home.run("init").code).not.toBe(0);
    edit(conf, /^(window coder@2 \S+) \S+/m, "$1 elsewhere");
    home.ok("init");
    await until(() =>
      home.stalls("coder").some(({ message }) => message.startsWith("On gpu: coder@2 has no worktree")),
    );
    gpu.ok("init");
    await gpu.has("coder@2", "inbox/in_process");

    await gpu.stopDaemon();
    gpu.okAs("coder@2", "claim");
    gpu.note("coder@2", "qa", "late");
    edit(conf, /^window coder@2 .*\n/m, "");
    home.ok("init");
    await gpu.startDaemon();
    await home.has("coder", "set_aside");
    await until(() => gpu.status().roles.length === 0);
    const left = readdirSync(`${gpu.root}/.worktrees/elsewhere/.swarmforge/handoffs/inbox/in_process`);
    expect([left, home.files("coder", "inbox/new").length]).toEqual([[], 1]);
  });
});

describe.skipIf(NO_NATS)("a machine", () => {
  test.skipIf(NO_TMUX)("runs its agents with up, and the home shows their states", async () => {
    const home = withStandIn(await makeHome(["planner", "coder"], { config: { wake: {} } }));
    home.ok("init", "--agent", "stand-in");
    write(`${home.root}/swarmforge/setup`, '#!/bin/sh\necho "$SWARMFORGE_ROLE" > made\n', 0o755);
    const gpu = withStandIn(joined(home.invite("gpu", "coder")));
    expect(read(`${gpu.worktree("coder")}/made`)).toBe("coder\n");
    expect([home, gpu].map((host) => host.ok("up", "--json").json.workers.map(({ name }) => name))).toEqual([
      ["planner"],
      ["coder"],
    ]);
    await until(() => home.stateOf("coder") === "idle");
    home.note("planner", "coder");
    await home.has("coder", "inbox/completed");
    gpu.ok("down", "coder");
    await until(() => home.stateOf("coder") === "unknown");
    home.note("planner", "coder");
    const stall = await until(() => home.stalls("coder").find(({ code }) => code === "agent-missing"));
    expect([stall.message, stall.fix]).toEqual([
      expect.stringMatching(/^On gpu: coder has no agent/),
      "On gpu: swarmforge up coder",
    ]);
    expect(home.files("coder", "inbox/new")).toHaveLength(1);
    gpu.ok("up");
    await home.has("coder", "inbox/completed", 2);
  });

  test("that is revoked is cut off at once, loses its work, and can join again", async () => {
    const { home, gpu, token } = await withMachine();
    await start(home, "a");
    await gpu.work("coder", /submit|complete/);
    expect(home.ok("hub", "revoke", "gpu").err).toContain("The work of coder went back");
    expect([home.tasks(), home.status().machines]).toEqual([{ a: "queued coder" }, undefined]);
    gpu.note("coder", "qa", "late");
    await until(() => gpu.trouble().includes("revoked or replaced"));
    expect([gpu.run("status", "--check").code, tryJoin(token, `${scratchFolder()}/other`).err]).toEqual([
      1,
      expect.stringContaining("revoked or replaced"),
    ]);

    await joined(home.invite("gpu", "coder"), gpu.root).startDaemon();
    expect(read(`${gpu.files("coder", "failed")[0]}.error`)).toContain(
      "no receipt when this machine's invitation ended",
    );
    await gpu.work("coder");
    await home.has("coder", "inbox/completed");
    await home.has("qa", "inbox/new");
    expect(home.tasks()).toEqual({ a: "queued qa" });
  });

  test("that stays away is a stall, found from the files", async () => {
    const home = await makeHome();
    const token = home.invite("gpu", "coder");
    const stalls = (host) => host.status().stalls.filter(({ code }) => /machine|receipt/.test(code));
    expect(stalls(home)).toMatchObject([
      { code: "machine-silent", message: "gpu is invited, but has not joined.", idle: true },
    ]);
    const gpu = await joined(token).startDaemon();
    await until(() => readDaemonReport(home.root).agents.coder?.wantsWork);
    gpu.running.kill("SIGSTOP");
    home.note("planner", "coder");
    await until(() => home.link("gpu").pending.length === 1);
    await home.stopDaemon();
    expect([stalls(home), Date.now() - Date.parse(home.status().machines[0].unreceipted_since) < 60_000]).toEqual([
      [],
      true,
    ]);
    edit(home.state("relay/links/gpu.json"), /"at":\d+/, `"at":${Date.now() - 61_000}`);
    expect(stalls(home)).toMatchObject([
      { code: "receipt-overdue", fix: expect.stringContaining("release --role coder") },
    ]);
    expect(home.findings().map(({ code }) => code)).toContain("receipt-overdue");
  });

  test("joins with a clone that it has, and gets only what that lacks", async () => {
    const home = await makeHome(undefined, { config: { maxBundleMiB: 1 } });
    write(`${home.root}/large`, crypto.getRandomValues(Buffer.alloc(2 << 20)));
    git(home.root, "add", "large");
    git(home.root, "commit", "-qm", "Large");
    const [token, folder] = [home.invite("gpu", "coder"), `${scratchFolder()}/clone`];
    expect([tryJoin(token, folder).err, existsSync(folder)]).toEqual([
      expect.stringMatching(/take 3 MiB.*join that clone/),
      false,
    ]);
    git(home.root, "clone", "-q", "--depth=1", `file://${home.root}`, `${folder}-shallow`);
    expect(tryJoin(token, `${folder}-shallow`).err).toContain("git fetch --unshallow");
    git(home.root, "clone", "-q", "--no-local", ".", folder);
    appendFileSync(`${folder}/README.md`, "Mine\n");
    home.commit("planner");
    const gpu = await joined(token, folder).startDaemon();
    expect(git(folder, "status", "--porcelain")).toBe("M README.md");
    succeeded(tryJoin(token, folder));
    await start(home, "a");
    await gpu.work("coder");
    await home.reaches({ a: "queued qa" });
  });

  test("is sent a whole commit, when it has lost what the last one was built on", async () => {
    const { home, gpu } = await withMachine();
    const lost = home.commit("planner");
    home.send("planner", "coder", "a");
    await gpu.work("coder", /merge|submit/);
    await until(() => isSettled(home, gpu));
    for (const ref of git(gpu.root, "for-each-ref", "--format=%(refname)", "refs/swarmforge").split("\n"))
      git(gpu.root, "update-ref", "-d", ref);
    git(gpu.root, "gc", "--quiet", "--prune=now");
    expect(exec(["git", "cat-file", "-e", lost], { cwd: gpu.root }).code).not.toBe(0);
    home.handOff("planner", "coder", "b");
    await gpu.work("coder");
    expect(has(gpu.worktree("coder"), lost)).toBe(true);
  });
});
