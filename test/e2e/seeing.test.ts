// status, log, stats and prune, over tasks.

import { expect, test } from "bun:test";
import { appendFileSync, existsSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { needsPerson } from "../../src/report/status/stall.ts";
import { shellLine } from "../../src/text/wording.ts";
import { launchable } from "../support/launched.ts";
import { ENV, exec, git, PROGRAM, swarmforge } from "../support/program.ts";
import { age, contentsOf, edit, read, until, write } from "../support/scratch.ts";
import { handWritten, makeSwarm, withTasksAt } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

const ROLES = ["planner", "coder", "qa"];
const sized = (swarm, columns, lines, ...flags) =>
  swarmforge(["status", ...flags], { cwd: swarm.root, env: { COLUMNS: `${columns}`, LINES: `${lines}` } })
    .out.trimEnd()
    .split("\n");

/** Twenty roles, a thousand cards, thirty holds, failed mail and a dropped task. */
function crowded() {
  const swarm = withTasksAt(
    "coder",
    ["lost"],
    [...ROLES, ...Array.from({ length: 17 }, (_, index) => `role-${index}`)],
  );
  swarm.follow("coder", /submit/);
  const rows = Array.from(
    { length: 1000 },
    (_, index) => `とても長い名前のタスク-${index}\t${index % 2 ? "done" : "qa"}\n`,
  );
  appendFileSync(swarm.state("board/tasks.tsv"), rows.join(""));
  for (let index = 0; index < 30; index++)
    handWritten(swarm.state(`handoffs/pending_approval/${index}.handoff`), {
      id: index,
      from: "planner",
      to: "coder",
      type: "git_handoff",
      task: `held-${index}`,
    });
  handWritten(swarm.state("handoffs/outbox/x.handoff"), { id: "x", from: "planner", to: "nobody" });
  swarm.deliver();
  return swarm;
}

test("status fits any screen, with one of each kind of trouble first", () => {
  const swarm = crowded();
  for (const [columns, lines] of [
    [40, 8],
    [50, 14],
    [80, 24],
    [160, 60],
  ]) {
    const screen = sized(swarm, columns, lines);
    expect([
      screen[0].slice(0, 9),
      screen.length < lines,
      screen.filter((line) => Bun.stringWidth(line) > columns),
    ]).toEqual(["Needs you", true, []]);
    expect(screen.join("\n")).not.toContain(swarm.root);
  }
  expect(sized(swarm, 100, 40).join("\n")).toMatch(
    /approve held-0\n.*Failed: .*retry lost\n.*ROLE .*Tasks: 1 dropped, 500 waiting, 500 done\nlost /s,
  );
  expect(sized(swarm, 100, 10, "--all").length).toBeGreaterThan(1100);
  const { roles, tasks, stalls } = swarm.ok("status", "--role", "coder", "--json").json;
  expect([roles.map(({ role }) => role), tasks.map(({ name }) => name), stalls.map(({ code }) => code)]).toEqual([
    ["coder"],
    ["lost"],
    ["task-dropped"],
  ]);
  expect(swarm.run("status", "--role", "codr").err).toContain("Did you mean 'coder'?");
});

test.skipIf(NO_TMUX)("status --watch draws a clean screen at 50 by 14", async () => {
  const swarm = crowded();
  const tmux = new Tmux();
  tmux.run(
    "new-session",
    "-d",
    "-s",
    "watch",
    "-x",
    "50",
    "-y",
    "14",
    "-c",
    swarm.root,
    "env",
    ...Object.entries(ENV).map((pair) => pair.join("=")),
    ...PROGRAM,
    "status",
    "--watch",
  );
  await until(() => tmux.screen("watch").includes("Daemon"));
  swarm.ok("withdraw", "held-0");
  await until(() => tmux.screen("watch").includes("held-1"));
  expect(tmux.screen("watch")).toMatch(/^Needs you.*\n- held-1 /);
  expect(tmux.screen("watch").match(/Needs you|held-0/g)).toHaveLength(1);
});

test.skipIf(NO_TMUX).each(["basic", "managed"])("a healthy swarm never fails status --check (%s)", async (profile) => {
  const swarm = launchable(["planner", "coder", "qa:batch"]);
  swarm.configure({ profile, wake: { pauseMs: 20 } });
  swarm.ok("up");
  const names = ["a", "b", "c", "d", "e", "f"];
  for (const name of names) swarm.ok("task", name, ...(name === "f" ? ["--after", "a"] : []));
  await until(() => {
    const { code, json } = swarm.run("status", "--check", "--json");
    expect([code, json.stalls.filter(needsPerson), json.tasks.filter(({ state }) => state === "dropped")]).toEqual([
      0,
      [],
      [],
    ]);
    return json.tasks.every(({ state, merged }) => state === "done" && merged !== false);
  }, 100_000);
  expect(git(swarm.root, "ls-files", "planner-*").split("\n")).toHaveLength(names.length);
});

test("a step that a healthy swarm goes through fails the check only once it has lasted", async () => {
  const swarm = withTasksAt("coder", ["a", "b"]);
  await swarm.daemon();
  swarm.follow("coder", /complete/);
  expect(swarm.run("status", "--check").code).toBe(0);
  for (const mark of readdirSync(swarm.folder("coder", "inbox/marks")))
    age(swarm.folder("coder", `inbox/marks/${mark}`));
  expect(swarm.run("status", "--check")).toMatchObject({ code: 1, out: expect.stringContaining("not completed") });
});

function eventful() {
  const swarm = withTasksAt("qa", ["a", "b", "c"]);
  swarm.follow("qa");
  swarm.okAs("qa", "return", "--message", "No \x1b[2J good.");
  swarm.follow("qa", /submit/);
  swarm.follow("planner");
  swarm.ok("cancel", "b");
  return swarm;
}

test("log gives one line for each event, and a tally", () => {
  const swarm = eventful();
  const { events } = swarm.ok("log", "--json").json;
  const story = (name) =>
    events.filter(({ tasks }) => tasks.includes(name)).map(({ event, role }) => `${event} ${role ?? ""}`.trim());
  expect(story("c").join()).toBe(
    "created,sent,claimed planner,sent planner,completed planner,claimed coder,sent coder,completed coder,claimed qa,completed qa,dropped qa",
  );
  expect(story("b").slice(-4)).toEqual(["returned qa", "completed qa", "withdrawn qa", "cancelled"]);
  const lines = swarm.ok("log", "--since", "1.5h").out.trimEnd().split("\n");
  expect(lines).toHaveLength(events.length + 1);
  expect(lines.at(-1)).toBe(`${events.length} events. Tasks: 3 created, 1 done, 1 returned, 1 cancelled, 1 dropped.`);
  expect(lines.join()).not.toContain("\x1b");
  expect(swarm.ok("log", "--since", "0s").out).toBe("0 events. Tasks: 0 done.\n");
  for (const since of ["12", "1w", "-1h", ""]) expect(swarm.run("log", "--since", since).err).toContain("s, m, h or d");
});

test("log --follow prints each event once, and the tally when it is interrupted", async () => {
  const swarm = withTasksAt("planner", ["a"]);
  const log = swarm.start("planner", "log", "--follow");
  await until(() => log.output().includes("created"));
  swarm.follow("planner");
  swarm.ok("cancel", "a");
  await until(() => log.output().includes("cancelled"));
  log.kill("SIGINT");
  const { code, out } = await log.done;
  expect([code, out.split("\n").sort()]).toEqual([0, swarm.ok("log").out.split("\n").sort()]);
});

test("a drop is one event, before and after the retry, and old mail that is retried has not waited long", async () => {
  const swarm = withTasksAt("coder", ["a"]);
  swarm.follow("coder", /submit/);
  const log = swarm.start("planner", "log", "--follow");
  await until(() => log.output().includes("dropped"));
  edit(swarm.files("coder", "inbox/completed")[0], /^enqueued_at: .*/m, "enqueued_at: 2020-01-01T00:00:00Z");
  swarm.ok("retry", "a");
  await until(() => log.output().includes("retried"));
  log.kill("SIGINT");
  expect((await log.done).out.match(/ dropped +coder/g)).toHaveLength(1);
  expect(swarm.ok("status", "--json").json.stalls.map(({ code }) => code)).not.toContain("mail-unclaimed");
});

test("a remedy with a quoted name is not broken across lines", () => {
  const name = "add the login page and the page for a forgotten password";
  const swarm = withTasksAt("coder", [name]);
  swarm.follow("coder", /submit/);
  const { out } = swarmforge(["status", "--all"], { cwd: swarm.root, env: { COLUMNS: "50" } });
  expect(out).toContain(`swarmforge retry '${name}'`);
});

test("stats takes --since, and draws unfinished work up to now", () => {
  const swarm = withTasksAt("coder", ["old", "new"]);
  for (const path of [swarm.files("planner", "inbox/completed")[0], ...swarm.files("coder", "inbox/new")])
    edit(path, /_at: \d{4}/g, "_at: 2020");
  const completed = (...flags) => swarm.ok("stats", "--json", ...flags).json.roles[0].completed;
  expect([completed(), completed("--since", "1d")]).toEqual([2, 1]);
  const before = Date.now();
  expect(Date.parse(swarm.ok("stats", "--json", "--html", "s.html").json.to)).toBeGreaterThanOrEqual(before);
  expect(Number(/data-end="(\d+)"/.exec(read(`${swarm.root}/s.html`))[1])).toBeGreaterThanOrEqual(before);
});

test("prune moves finished tasks into one archive, where trace and the daemon still find them", () => {
  const swarm = eventful();
  swarm.note("planner", "qa", "An old note");
  swarm.deliver();
  swarm.follow("qa");
  const [[sent], hops] = [swarm.files("coder", "sent"), swarm.ok("trace", "a", "--json").json.handoffs];
  const [text, before] = [read(sent), contentsOf(swarm.root)];
  expect(swarm.ok("prune", "--older-than", "14d").out).toStartWith("Nothing");
  expect(swarm.ok("prune", "--older-than", "0s", "--dry-run").out).toContain("Would move 2 tasks and 18 handoff files");
  expect(contentsOf(swarm.root)).toEqual(before);

  swarm.ok("prune", "--older-than", "0s");
  expect([swarm.tasks(), readdirSync(swarm.state("board")).filter((name) => name.endsWith(".txt"))]).toEqual([
    { c: "dropped qa" },
    ["c.txt"],
  ]);
  expect(swarm.faults().map(({ code }) => code)).toEqual(["task-dropped"]);
  expect(swarm.ok("trace", "a", "--json").json).toMatchObject({ pruned: true, handoffs: hops });
  age(write(swarm.folder("coder", `outbox/${basename(sent)}`), text));
  swarm.deliver();
  expect([swarm.files("qa", "inbox/new"), swarm.files("coder", "outbox"), swarm.files("coder", "failed")]).toEqual([
    [],
    [],
    [],
  ]);
  expect(swarm.log()).toContain("already-delivered");
  expect([
    swarm.ok("task", "d", "--after", "a").out.includes("QUEUED"),
    swarm.run("task", "e", "--after", "b").code,
  ]).toEqual([true, 1]);

  swarm.ok("cancel", "c");
  swarm.ok("prune", "--older-than", "0s");
  const lines = exec(["gzip", "-dc", swarm.state("archive/pruned.jsonl.gz")])
    .out.trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines.flatMap(({ card, text: own }) => (card ? own : []))).toEqual(["Build a.", "Build b.", "Build c."]);
  expect([swarm.ok("trace", "c", "--json").json.handoffs.length, swarm.faults()]).toEqual([3, []]);
});

test("prune adds nothing to a damaged archive, and removes nothing", () => {
  const swarm = eventful();
  write(swarm.state("archive/pruned.jsonl.gz"), Buffer.from(Bun.gzipSync("{}\n").slice(0, -4)));
  const before = contentsOf(swarm.root);
  expect(swarm.run("prune", "--older-than", "0s")).toMatchObject({
    code: 1,
    err: expect.stringContaining("cannot be read"),
  });
  expect(contentsOf(swarm.root)).toEqual(before);
});

test("prune leaves a finished task whose handoff also carried one that is not", () => {
  const swarm = withTasksAt("coder", ["a", "b"], ["planner", "coder:batch", "qa"]);
  swarm.follow("coder");
  swarm.ok("cancel", "a");
  expect(swarm.ok("prune", "--older-than", "0s", "--json").json).toMatchObject({ tasks: [], files: 0 });
});

test("help groups the commands, with upstream's last", () => {
  const lines = swarmforge(["--help"]).out.split("\n");
  expect(lines.filter((line) => line.startsWith("For "))).toEqual([
    "For agents:",
    "For the operator:",
    "For upstream's scripts:",
  ]);
  expect(lines.slice(0, 24).join("\n")).toMatch(/ claim .* return .* init .* task .* status /s);
  expect(lines.slice(0, 24).join("\n")).not.toMatch(/^ {2}(shims|header|hook) /m);
});

const TAB = {
  bash: `eval "$(swarmforge completions bash)"; COMP_WORDS=(swarmforge "$@"); COMP_CWORD=$#; _swarmforge; printf "%s\\n" "\${COMPREPLY[@]}"`,
  zsh: 'compdef() { :; }; compset() { :; }; compadd() { shift; print -rl -- "$@"; }; eval "$(swarmforge completions zsh)"; words=(swarmforge "$@"); CURRENT=$#words; _swarmforge',
  fish: 'swarmforge completions fish | source; complete -C "swarmforge $argv[2..]" | cut -f1',
};

for (const [shell, script] of Object.entries(TAB)) {
  test.skipIf(!Bun.which(shell))(`Tab offers roles and tasks in ${shell}, and runs none of their names`, () => {
    const swarm = makeSwarm(ROLES);
    for (const name of ["login", "$(touch pwned) x"]) swarm.ok("task", name);
    const tab = (...words) =>
      swarm
        .shell("planner", shellLine([shell, "-c", script, shell, ...words, ""]))
        .out.trimEnd()
        .split("\n");
    expect(tab("submit", "--to").sort()).toEqual(ROLES.toSorted());
    expect(tab("task", "x", "--after")).toHaveLength(2);
    expect(tab("cancel")).toContain("login");
    expect(existsSync(`${swarm.root}/pwned`)).toBe(false);
  });
}
