// Several workers in one role.

import { describe, expect, test } from "bun:test";
import { appendFileSync, existsSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { readDaemonReport } from "../../src/store/daemon-state.ts";
import { addHistory } from "../support/history.ts";
import { isRunning, launchable } from "../support/launched.ts";
import { CHECKOUT, exec, git, succeeded, swarmforge } from "../support/program.ts";
import { age, edit, read, scratchFolder, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, linesOf, makeSwarm, withTasksAt } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

const PROFILES = ["basic", "managed"];
const ROLES = ["planner", "coder:3", "qa"];
const CODERS = ["coder", "coder@2", "coder@3"];
const taskIn = ({ out }) => linesOf(out, "TASK_NAME")[0];
const confOf = (swarm) => `${swarm.root}/swarmforge/swarmforge.conf`;
const without = (swarm, ...names) => edit(confOf(swarm), RegExp(`^window (${names.join("|")}) .*\n`, "gm"), "");

test.each(PROFILES)("each task goes to one worker, whom only its own headers name (%s)", async (profile) => {
  const swarm = withTasksAt("coder", ["a", "b", "c", "d"], ROLES, { profile });
  const claims = await Promise.all(CODERS.map((worker) => swarm.start(worker, "claim").done));
  expect(claims.map(taskIn).sort()).toEqual(["a", "b", "c"]);
  expect(CODERS.map((worker) => headersOf(swarm.files(worker, "inbox/in_process")[0]))).toMatchObject(
    CODERS.map((worker) => ({ worker, recipient: "coder" })),
  );
  const { roles, tasks } = swarm.ok("status", "--json").json;
  expect(
    roles.map(({ role, workers, in_process, new: waiting }) => [role, workers.length, in_process, waiting]),
  ).toEqual([
    ["planner", 1, 0, 0],
    ["coder", 3, 3, 1],
    ["qa", 1, 0, 0],
  ]);
  expect(tasks.find(({ name }) => name === taskIn(claims[1]))).toMatchObject({ role: "coder", worker: "coder@2" });
  expect(swarm.ok("status", "--all").out).toMatch(RegExp(`^coder@2 +unknown +${taskIn(claims[1])} `, "m"));
  expect(swarm.ok("board", "lanes").out).toBe("planner\ncoder\nqa\n");
  expect(swarm.run("submit", "--to", "coder@2", "--message", "x").code).toBe(2);

  for (const worker of CODERS) swarm.follow(worker);
  const sent = swarm.files("qa", "inbox/new").map(headersOf);
  expect([new Set(sent.map(({ id }) => id.slice(17))).size, sent.map(({ from }) => from)]).toEqual([
    3,
    ["coder", "coder", "coder"],
  ]);
  expect(headersOf(swarm.files("planner", "inbox/completed")[0])).not.toHaveProperty("worker");
  expect(swarm.ok("trace", taskIn(claims[1]), "--json").json.handoffs[1]).toMatchObject({
    recipient: "coder",
    worker: "coder@2",
  });
  expect(swarm.faults()).toEqual([]);
});

test("the worktree tells the worker, and a worker's name does so from anywhere", () => {
  const swarm = withTasksAt("coder", ["a", "b", "c"], ROLES);
  const claim = (cwd, env, ...flags) => swarmforge(["claim", "--json", ...flags], { cwd, env });
  const workerOf = (...args) => claim(...args).json.items[0].headers.worker;
  const second = swarm.worktree("coder@2");
  expect([
    workerOf(second),
    workerOf(second, { SWARMFORGE_ROLE: "coder" }),
    workerOf(second, {}, "--role", "coder"),
  ]).toEqual(Array(3).fill("coder@2"));
  expect([workerOf(swarm.root, { SWARMFORGE_ROLE: "coder@3" }), workerOf(swarm.root, {}, "--role", "coder")]).toEqual([
    "coder@3",
    "coder",
  ]);
  expect(claim(second, { SWARMFORGE_ROLE: "coder@3" }).json.error.code).toBe("role-mismatch");
  expect(claim(swarm.root, {}, "--role", "coder@3").json.then_commands[0]).toEndWith("--role coder@3");
});

test("two batches of one second stay apart", () => {
  const swarm = makeSwarm(["planner", "coder:2:batch"]);
  for (const priority of ["10", "10", "50"]) swarm.note("planner", "coder", priority, priority);
  swarm.deliver();
  const batches = ["coder", "coder@2"].map((worker) => swarm.okAs(worker, "claim", "--json").json);
  expect([batches.map(({ items }) => items.length), new Set(batches.map(({ path }) => basename(path))).size]).toEqual([
    [2, 1],
    2,
  ]);
  swarm.okAs("coder", "complete");
  expect(swarm.faults()).toEqual([]);
});

test.each(PROFILES)(
  "returned and dropped work goes back to the worker that did it, and released work to any (%s)",
  (profile) => {
    const swarm = withTasksAt("coder", ["a"], ROLES, { profile });
    swarm.follow("coder@2");
    swarm.okAs("qa", "claim");
    swarm.okAs("qa", "return", "--message", "No.");
    swarm.deliver();
    const takers = () => ["coder", "coder@3", "coder@2"].filter((worker) => taskIn(swarm.okAs(worker, "claim")));
    expect([swarm.tasks(), takers()]).toEqual([{ a: "queued coder" }, ["coder@2"]]);
    swarm.okAs("coder@2", "complete");
    swarm.ok("retry", "a");
    expect(takers()).toEqual(["coder@2"]);
    swarm.ok("release", "--role", "coder@2");
    expect([takers(), swarm.faults()]).toEqual([["coder"], []]);
  },
);

test("a hold and an audit are one worker's alone, and rejected work is that worker's again", () => {
  const swarm = withTasksAt("coder", ["a", "b", "c"], ROLES, { profile: "managed" });
  swarm.configure({ profile: "managed", approval: { after: ["coder"] } });
  const submit = (worker, task) => swarm.okAs(worker, "submit", "--to", "qa", "--task", task).out.split(/[:\n]/)[0];
  for (const worker of ["coder", "coder@2"]) swarm.follow(worker, /submit/);
  expect([submit("coder", "a"), submit("coder@2", "b"), submit("coder", "a")]).toEqual([
    "AUDIT_REQUIRED",
    "AUDIT_REQUIRED",
    "HANDOFF QUEUED",
  ]);
  expect(submit("coder@2", "b")).toBe("HANDOFF QUEUED");
  swarm.deliver();
  expect(swarm.as("coder@2", "claim").err).toStartWith("WAITING_FOR_APPROVAL");
  expect(taskIn(swarm.okAs("coder@3", "claim"))).toBe("c");
  swarm.ok("approve", "a");
  swarm.ok("reject", "b", "--comment", "Again.");
  swarm.deliver();
  expect([swarm.okAs("coder", "claim").out, swarm.okAs("coder@2", "claim").out]).toEqual([
    "NO_TASK\n",
    expect.stringContaining("COMMENT: Again."),
  ]);
});

test("mail that is only to be merged reaches each worker once, in order, and only the root's copy decides", () => {
  const swarm = withTasksAt("qa", ["a"], ["planner:2", "coder:2", "qa"], { propagation: { qa: "back-one" } });
  swarm.ok("task", "b", "--after", "a");
  swarm.note("planner", "coder", "later");
  const { commit } = swarm.follow("qa");
  for (const path of swarm.files("qa", "sent"))
    age(write(swarm.folder("planner", `outbox/${basename(path)}`), read(path)));
  swarm.deliver();
  expect([swarm.files("planner", "inbox/new").length, swarm.files("coder", "inbox/new").length]).toEqual([2, 3]);
  for (const worker of ["coder@2", "coder", "planner@2"]) {
    expect(swarm.follow(worker).out).toContain("MERGE_ONLY");
    expect(git(swarm.worktree(worker), "rev-parse", "--short=10", "HEAD")).toBe(commit);
  }
  expect([swarm.okAs("planner@2", "claim").out, swarm.tasks()]).toEqual([
    "NO_TASK\n",
    { a: "done", b: "waiting planner" },
  ]);
  swarm.follow("planner");
  expect([swarm.tasks(), swarm.faults()]).toEqual([{ a: "done", b: "queued planner" }, []]);
  const merges = swarm.ok("trace", "a", "--json").json.handoffs.filter(({ from }) => from === "qa");
  expect(merges.map(({ worker, state }) => `${worker} ${state}`).sort()).toEqual(
    ["coder", "coder@2", "planner", "planner@2"].map((name) => `${name} completed`),
  );
});

test("finished work that waits when the master gets a colleague stays the root's to merge", () => {
  const swarm = withTasksAt("qa", ["a"]);
  swarm.follow("qa");
  swarm.ok("init", "planner:2", "coder", "qa");
  expect(swarm.okAs("planner@2", "claim").out).toBe("NO_TASK\n");
  swarm.follow("planner");
  expect(swarm.ok("status", "--json").json.tasks).toEqual([{ name: "a", role: null, state: "done" }]);
});

test("init adds workers with their role's agent and arguments, and the conf refuses what cannot work", () => {
  const swarm = makeSwarm(["planner", "coder:batch"]);
  edit(confOf(swarm), /coder \w+ coder batch/, "coder codex coder batch --model 'a b' # why");
  swarm.ok("init", "planner", "coder:2");
  expect(read(confOf(swarm))).toEndWith("# why\nwindow coder@2 codex coder@2 --model 'a b'\n");
  appendFileSync(confOf(swarm), "window coder@gpu.box gemini gpu\n");
  expect(swarm.ok("init", "--json").json.roles.at(-1)).toMatchObject({
    role: "coder",
    worker: "coder@gpu.box",
    mode: "batch",
    agent: "gemini",
  });
  expect([readdirSync(`${swarm.root}/swarmforge/roles`).sort(), swarm.run("doctor", "--strict").code]).toEqual([
    ["coder.prompt", "planner.prompt"],
    0,
  ]);
  const text = read(confOf(swarm));
  for (const [line, cause] of [
    ["coder@ claude x", "'@' must be followed"],
    ["coder@a/b claude x", "'@' must be followed"],
    ["coder@4 claude none", "each needs its own"],
    ["codr@4 claude x", "Did you mean 'coder'?"],
  ]) {
    write(confOf(swarm), `${text}window ${line}\n`);
    expect(swarm.faults()).toContainEqual(expect.objectContaining({ message: expect.stringContaining(cause) }));
  }
});

test.each(["coder", "coder@2"])(
  "the work of %s returns to the queue when it is removed, and nothing of the role is lost",
  async (worker) => {
    const swarm = withTasksAt("coder", ["old", "a", "b"], ROLES);
    swarm.follow(worker, /complete/);
    swarm.okAs(worker, "complete");
    const { commit } = swarm.follow(worker, /submit|complete/);
    const [folder, ids] = [
      swarm.worktree(worker),
      swarm.ok("trace", "old", "--json").json.handoffs.map(({ id }) => id),
    ];
    without(swarm, worker);
    expect(swarm.ok("init").err).toContain(`The branch swarmforge-${worker} stays, as it has unmerged commits.`);
    expect([existsSync(folder), git(swarm.root, "rev-parse", "--short=10", `swarmforge-${worker}`)]).toEqual([
      false,
      commit,
    ]);
    expect([swarm.tasks(), swarm.faults()]).toEqual([{ old: "queued qa", a: "queued coder", b: "queued coder" }, []]);
    expect(taskIn(swarm.follow("coder@3"))).toBe("a");
    expect(swarm.ok("trace", "old", "--json").json.handoffs.map(({ id }) => id)).toEqual(ids);
    expect(swarm.names("qa", "inbox/new").map((name) => name.slice(20, 26))).toEqual(["000001", "000002"]);

    swarm.okAs("qa", "claim");
    swarm.okAs("qa", "return", "--message", "No.");
    swarm.deliver();
    appendFileSync(confOf(swarm), `window ${worker} claude ${worker}\n`);
    swarm.ok("init");
    expect([taskIn(swarm.okAs("coder@3", "claim")), taskIn(swarm.okAs(worker, "claim"))].sort()).toEqual(["b", "old"]);
    expect(swarm.faults()).toEqual([]);
  },
);

test("a removed worker's handed-on work is not done again, its uncommitted files stay, and a merged branch goes", async () => {
  const swarm = withTasksAt("coder", ["a"], ROLES);
  swarm.okAs("coder@2", "claim");
  swarm.merge("coder@2").handOff("coder@2", "qa", "a");
  const edited = write(`${swarm.worktree("coder@2")}/unsaved.txt`, "Mine");
  const waiting = swarm.start("coder@3", "claim", "--wait");
  await until(() => swarm.ok("status", "--json").json.roles[1].in_claim);
  const { err } = swarm.ok("init", "planner", "coder:1", "qa");
  expect(err).toMatch(
    /coder@2.*stays, as this would be lost: uncommitted: .*unsaved.txt.*Removed .worktrees\/coder@3 and its branch/s,
  );
  expect(await waiting.done).toMatchObject({ code: 1, err: expect.stringContaining("Unknown role: coder@3") });
  swarm.deliver();
  expect([read(edited), swarm.okAs("coder", "claim").out, swarm.tasks(), swarm.faults()]).toEqual([
    "Mine",
    "NO_TASK\n",
    { a: "queued qa" },
    [],
  ]);
});

test("a role with live mail stays until the advice is followed, and its history is then no finding", () => {
  const swarm = withTasksAt("cleaner", ["done", "live"], ["planner", "coder", "cleaner:2", "qa"]);
  for (const worker of ["cleaner", "qa", "planner"]) swarm.follow(worker);
  swarm.okAs("cleaner@2", "claim");
  const [conf, route] = [
    read(confOf(swarm)),
    () => swarm.ok("trace", "done", "--json").json.handoffs.map(({ recipient, state }) => `${recipient} ${state}`),
  ];
  const [before, table] = [route(), read(swarm.state("roles.tsv"))];
  without(swarm, "cleaner", "cleaner@2");
  const { code, err } = swarm.run("init");
  expect([code, read(swarm.state("roles.tsv"))]).toEqual([2, table]);
  succeeded(swarm.shell("planner", /swarmforge release .*/.exec(err)[0]));
  swarm.ok("init");
  swarm.ok("retry", "live");
  expect(linesOf(swarm.follow("coder").out, "THEN")[0]).toContain("--to qa");
  expect([
    swarm.findings().filter(({ code: own }) => own !== "daemon-down" && own !== "tmux-missing"),
    route(),
  ]).toEqual([[], before]);
  write(confOf(swarm), conf);
  swarm.ok("init");
  expect([swarm.faults(), swarm.files("cleaner", "inbox/completed").length]).toEqual([[], 1]);
});

test.each([
  ["in its worktree", "window dev claude coder"],
  ["with its worktree", "window dev claude dev"],
])("a role is renamed %s, together with its gate", (_, line) => {
  const swarm = withTasksAt("qa", ["a"]);
  swarm.configure({ approval: { after: ["coder"] } });
  edit(confOf(swarm), /window coder .*/, line);
  expect(swarm.run("init").err).toContain("'approval.after' names 'coder'");
  swarm.configure({ approval: { after: ["dev"] } });
  swarm.ok("init");
  swarm.okAs("qa", "claim");
  swarm.okAs("qa", "return", "--message", "No.");
  swarm.deliver();
  expect([swarm.tasks(), swarm.faults()]).toEqual([{ a: "queued dev" }, []]);
});

test("stats shows how busy the workers were, and where one more would help", () => {
  const swarm = makeSwarm(["planner", "coder:2", "qa"]);
  const start = Date.parse("2026-01-01T00:00:00Z");
  const timesOf = (minutes) => (n) => [0, 0, ...minutes(n)].map((minute) => start + minute * 60_000);
  addHistory(swarm, { from: "planner", to: "coder", count: 1, timesOf: timesOf(() => [0, 20]) });
  addHistory(swarm, { from: "coder", to: "qa", count: 4, timesOf: timesOf((n) => [10 * n, 10 * n + 10]) });
  const { roles, needs_worker } = swarm.ok("stats", "--json").json;
  expect([
    needs_worker,
    roles[1].busy,
    roles[1].workers.map(({ busy }) => busy),
    roles[2].busy,
    roles[2].short_ms,
  ]).toEqual(["qa", 0.25, [0.5, 0], 1, 1_800_000]);
  expect(swarm.ok("stats", "--html", "s.html").out).toMatch(
    /Busy: coder 50%, coder@2 0%.\nAnother worker would help qa/,
  );
  expect(read(`${swarm.root}/s.html`)).toContain("<b>coder@2</b>");
});

describe.skipIf(NO_TMUX)("with agents", () => {
  /** Panes that are woken, and never claim. */
  async function withPanes(roles, screens, wake = {}) {
    const swarm = makeSwarm(roles);
    swarm.configure({ wake: { retrySeconds: 300, pauseMs: 0, ...wake } });
    const tmux = new Tmux(swarm);
    const open = ([worker, screen]) => tmux.prompt(`swarmforge-${worker}`, { screen, returnDelayMs: 0 });
    const panes = await Promise.all(Object.entries(screens).map(open));
    await swarm.daemon();
    const states = () => Object.values(readDaemonReport(swarm.root).agents).map(({ state }) => state);
    await until(() => states().filter((state) => state === "idle" || state === "asking").length === panes.length);
    return { swarm, tmux, wakes: () => panes.map((pane) => pane.submitted().length) };
  }
  const IDLE = "> {input}";

  test("as many are woken as there is mail, the idle ones first, and none twice", async () => {
    const { swarm, wakes } = await withPanes(["planner", "coder:5"], {
      coder: "Delete it all? (y/n)",
      "coder@3": IDLE,
      "coder@4": IDLE,
      "coder@5": IDLE,
    });
    for (const _ of [1, 2]) swarm.note("planner", "coder");
    await until(() => wakes().join() === "0,1,1,0");
    swarm.okAs("coder@4", "claim");
    swarm.note("planner", "coder");
    await until(() => wakes().join() === "0,1,1,1");
    swarm.ok("stop");
    expect(swarm.log().match(/ wake coder\S*/g)).toHaveLength(3);
  });

  test("where a worker ignores its wake, another is woken", async () => {
    const { swarm, wakes } = await withPanes(
      ["planner", "coder:2"],
      { coder: IDLE, "coder@2": IDLE },
      { retrySeconds: 0.3 },
    );
    swarm.note("planner", "coder");
    await until(() => wakes()[1] > 0 && swarm.log().includes("wake coder@2"));
    expect(swarm.log()).toMatch(/wake coder mail attempt 1.*wake coder@2 mail attempt 1/s);
  });

  test("a gone worker holds up nothing: its rejected work goes to another, with its attempt", async () => {
    const { swarm, tmux } = await withPanes(["planner", "coder:2"], { coder: IDLE, "coder@2": IDLE });
    swarm.configure({ approval: { after: ["coder"] }, wake: { retrySeconds: 300, pauseMs: 0 } });
    swarm.handOff("planner", "coder", "a");
    swarm.deliver();
    const { commit } = swarm.follow("coder@2");
    tmux.run("kill-session", "-t", "=swarmforge-coder@2");
    swarm.ok("reject", "a");
    const { out } = swarm.okAs("coder", "claim", "--wait", "--timeout", "30");
    expect(linesOf(out, "FIRST").at(-1)).toBe(`swarmforge merge coder@2 ${commit}`);
    const copy = { from: "planner", to: "coder", type: "git_handoff", task: "b", commit, "non-forwarding": "true" };
    handWritten(swarm.state("handoffs/outbox/x.handoff"), copy);
    await until(() => swarm.files("coder", "inbox/new").length === 2);
    expect(swarm.run("status", "--check").code).toBe(0);
  });

  test("up starts a pool that shares the tasks, and ends the agent of a worker that is removed", async () => {
    const swarm = launchable(["planner", "coder:3"]);
    swarm.configure({ wake: { pauseMs: 20 } });
    expect(swarm.ok("up").out).toMatch(/^coder@3 +stand-in +idle$/m);
    const [{ pid, env, cwd }] = swarm.starts("coder@3");
    expect([env.SWARMFORGE_ROLE, cwd]).toEqual(["coder@3", swarm.worktree("coder@3")]);
    for (const name of "abcd") swarm.ok("task", name);
    await until(() =>
      swarm.ok("status", "--json").json.tasks.every(({ state, merged }) => state === "done" && merged !== false),
    );
    without(swarm, "coder@3");
    expect(swarm.ok("up", "--json").json.workers.map(({ started }) => started)).toEqual([false, false, false]);
    expect([isRunning(pid), swarm.faults()]).toEqual([false, []]);
  });
});

test("the demo shows a first day, with tmux and without", () => {
  for (const flags of NO_TMUX ? [["--no-tmux"]] : [[], ["--no-tmux"]]) {
    const { out } = succeeded(
      exec([`${CHECKOUT}/scripts/demo`, ...flags], { env: { SKIP_BUILD: "1", HOME: scratchFolder() } }),
    );
    expect(out).toMatch(/coder@2.* returned .*Tasks: 4 done/s);
  }
});

test.each(PROFILES)("released work goes on from its commits, and its former holder cannot fork it (%s)", (profile) => {
  const swarm = withTasksAt("coder", ["a"], ROLES, { profile });
  const { commit } = swarm.follow("coder@2", /submit|complete/);
  swarm.ok("release", "--role", "coder@2");
  const late = () => swarm.as("coder@2", "submit", "--to", "qa", "--task", "a").err;
  expect(late()).toContain("not yours to send: it waits in the queue");
  expect(linesOf(swarm.okAs("coder@3", "claim").out, "FIRST")).toContain(`swarmforge merge coder@2 ${commit}`);
  expect(late()).toContain("coder@3 is working on it");
  swarm.follow("coder@3");
  expect([late(), swarm.tasks()]).toEqual([expect.stringContaining("coder@3 has handed it on"), { a: "queued qa" }]);
  const events = swarm.ok("log", "--role", "coder", "--json").json.events;
  const workerOf = (kind) => events.find(({ event }) => event === kind).worker;
  expect([workerOf("released"), workerOf("claimed")]).toEqual([undefined, "coder@3"]);
});

test("a dropped task that has been retried must be claimed before it is sent", () => {
  const swarm = withTasksAt("coder", ["a"]);
  swarm.follow("coder", /submit/);
  swarm.ok("retry", "a");
  expect(swarm.as("coder", "submit", "--to", "qa", "--task", "a").err).toContain("put back in the queue");
  swarm.follow("coder");
  expect(swarm.tasks()).toEqual({ a: "queued qa" });
});

test("a task that has waited starts from the work that it waited for, in whichever worktree", () => {
  const swarm = withTasksAt("coder", ["a"], ["planner:2", "coder"]);
  swarm.ok("task", "b", "--after", "a", "--priority", "high", "--text", "B");
  const { commit } = swarm.follow("coder");
  swarm.follow("planner");
  expect(linesOf(swarm.follow("planner@2").out, "FIRST")).toEqual([`swarmforge merge coder ${commit}`]);
  expect(taskIn(swarm.okAs("planner@2", "claim"))).toBe("b");
});

test("the conf's words for a role count only on its own line, and a worker stays in the root", () => {
  const swarm = makeSwarm(["planner:2", "coder:2:batch"]);
  expect(read(confOf(swarm)).match(/^window .*batch/gm)).toEqual([expect.stringMatching(/^window coder /)]);
  edit(confOf(swarm), /^window coder@2 .*/m, "$& back-one");
  const { out, err } = swarm.ok("init");
  expect([out, err]).toEqual([
    expect.stringContaining("basic profile"),
    expect.stringContaining("'back-one' does nothing"),
  ]);
  expect(swarm.ok("init", "planner:2", "coder:1").err).toMatch(
    /coder@2 is removed. Its line was: window coder@2 .* back-one/,
  );
  expect(swarm.run("init", "planner", "coder:2", "coder").err).toContain("listed twice");
  without(swarm, "planner");
  expect(swarm.run("init")).toMatchObject({ code: 2, err: expect.stringContaining("no worker would be in the root") });
});

test.skipIf(NO_TMUX)("finished work that waits for the root's worker is a stall, whoever else is up", async () => {
  const swarm = launchable(["planner:2", "coder"], "project");
  swarm.ok("up", "planner", "planner@2");
  swarm.ok("down", "planner");
  swarm.commit("coder");
  swarm.okAs("coder", "submit", "--to", "planner", "--task", "a");
  await until(() =>
    swarm.stalls("planner").some(({ code, worker }) => code === "agent-missing" && worker === "planner"),
  );
});
