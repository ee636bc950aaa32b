import { expect, test } from "bun:test";
import { existsSync, readdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { isRunning, launchable, withStandIn } from "../support/launched.ts";
import { CHECKOUT, exec, git, PROGRAM } from "../support/program.ts";
import { contentsOf, edit, read, scratchFolder, until, write } from "../support/scratch.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";
import { upstreamProject } from "../support/upstream.ts";

const states = ({ json }) =>
  json.workers.map(({ name, state, started }) => `${name} ${state}${started ? " started" : ""}`);

test.skipIf(NO_TMUX)("the first day: init, up, task and status take a task through three roles", async () => {
  const swarm = launchable(["planner", "coder", "reviewer"]);
  expect(swarm.ok("up").out).toMatch(/^planner +stand-in +idle\ncoder +stand-in +idle\nreviewer +stand-in +idle\n/);
  swarm.ok("task", "login", "--text", "Let users sign in with a passkey.");
  await until(() => swarm.files("planner", "inbox/completed").length === 2);
  expect(git(swarm.root, "log", "--format=%s")).toBe("reviewer did login\ncoder did login\nplanner did login\nStart");
  expect(swarm.cards()).toEqual({ login: "done" });
  expect(swarm.ok("status", "--json").json.roles[1].workers).toEqual([
    {
      name: "coder",
      worktree: swarm.worktree("coder"),
      session: "swarmforge-coder",
      state: expect.stringMatching(/idle|busy/),
    },
  ]);
  expect(git(swarm.worktree("coder"), "status", "--porcelain")).toBe("");
  expect(swarm.faults()).toEqual([]);
});

test.skipIf(NO_TMUX)(
  "an agent gets its arguments unexpanded, its prompt, and the latest environment, which stays off the disk",
  async () => {
    const swarm = launchable();
    edit(swarm.conf, "stand-in coder", `stand-in coder batch --say "two words" '$HOME' * a#b # a comment`);
    write(`${swarm.root}/swarmforge/roles/coder.prompt`, "Write $(only) Rust.\r\n");
    const secret = 'sk-1 "$x" ~ \\ #{a};\né\n';
    Object.assign(swarm.env, { FIRST: "1", SECRET: "old" });
    swarm.ok("up", "planner");
    expect(swarm.starts("coder")).toEqual([]);
    Object.assign(swarm.env, { FIRST: undefined, SECRET: secret, SWARMFORGE_ROLE: "planner" });
    expect(states(swarm.ok("up", "--json"))).toEqual(["planner idle", "coder idle started"]);

    const [{ args, prompt, cwd, env }] = swarm.starts("coder");
    expect([args, cwd]).toEqual([["--say", "two words", "$HOME", "*", "a#b"], swarm.worktree("coder")]);
    expect([env.SECRET, env.FIRST, env.SWARMFORGE_ROLE]).toEqual([secret, undefined, "coder"]);
    expect(prompt).toBe(swarm.ok("prompt", "--role", "coder").out);
    expect(prompt).toMatch(/^You are coder.*each THEN: command.*\n\nWrite \$\(only\) Rust\.\n$/s);
    expect(Object.values(contentsOf(swarm.root)).join()).not.toContain("sk-1");
    expect(exec(["ps", "-Aww", "-o", "args="]).out).not.toContain("sk-1");
  },
);

test.skipIf(NO_TMUX)(
  "up again changes nothing, shows each changed command, and replaces only an agent that is free",
  async () => {
    const swarm = launchable();
    const { daemon } = swarm.ok("up", "--json").json;
    const again = swarm.ok("up", "--json");
    expect([states(again), again.json.daemon, again.json.changes]).toEqual([
      ["planner idle", "coder idle"],
      daemon,
      [],
    ]);

    swarm.tmux("send-keys", "-t", "=swarmforge-planner:", "-l", "half a");
    edit(swarm.conf, /^window .*/gm, "$& --lazy");
    write(`${swarm.root}/swarmforge/setup`, "#!/bin/sh\ncurl somewhere\n", 0o755);
    const shown = swarm.ok("up").err;
    expect(shown).toContain("The command of coder has changed since the last up:\n  - stand-in\n  + stand-in --lazy\n");
    expect(shown).toMatch(/swarmforge\/setup has changed.*\+ curl somewhere/s);
    await until(() => swarm.ok("up").err.includes("planner is in use") && swarm.starts("coder").length === 2);
    expect(swarm.starts("planner")).toHaveLength(1);
  },
);

test.skipIf(NO_TMUX)(
  "the daemon restarts an agent with the recorded command, even with the server gone, and wakes it for its work",
  async () => {
    const swarm = launchable();
    edit(swarm.conf, "stand-in coder", "stand-in coder --lazy");
    swarm.ok("up");
    swarm.note("planner", "coder");
    await until(() => swarm.lines("coder").length === 1);
    swarm.okAs("coder", "claim");
    edit(swarm.conf, "--lazy", "--edited-by-an-agent");
    process.kill(swarm.starts("coder")[0].pid, "SIGKILL");
    await until(() => swarm.lines("coder").length === 2);
    expect(swarm.lines("coder")[1]).toContain("unfinished work");
    swarm.tmux("kill-server");
    await until(() => swarm.lines("coder").length === 3 && swarm.starts("planner").length === 2);
    expect(swarm.starts("coder").map(({ args }) => args)).toEqual([["--lazy"], ["--lazy"], ["--lazy"]]);
  },
);

test.skipIf(NO_TMUX)("a deleted socket ends no agent", async () => {
  const swarm = launchable();
  swarm.ok("up");
  const socket = read(swarm.state("tmux-socket")).trim();
  rmSync(socket);
  await until(() => existsSync(socket) && swarm.stateOf("coder") === "idle");
  expect(swarm.starts("coder").map(({ pid }) => isRunning(pid))).toEqual([true]);
});

test.skipIf(NO_TMUX)(
  "after five quick failures it stops, and alerts with the last lines, until the next up",
  async () => {
    const swarm = launchable();
    swarm.configure({ alertCommand: 'echo "$SWARMFORGE_ROLE $SWARMFORGE_CAUSE $SWARMFORGE_REASON" >> alerts' });
    edit(swarm.conf, "stand-in coder", "stand-in coder --fail");
    expect(swarm.run("up")).toMatchObject({
      code: 1,
      out: expect.stringMatching(/coder +stand-in +gone.*No licence/s),
    });
    await until(() => existsSync(`${swarm.root}/alerts`) && read(`${swarm.root}/alerts`) !== "", 90_000);
    expect(read(`${swarm.root}/alerts`)).toMatch(/^coder gone .*No licence was found/s);
    expect(swarm.starts("coder")).toHaveLength(5);
    expect(swarm.ok("status").out).toMatch(/keeps ending.*No licence was found.*swarmforge up coder/s);
    edit(swarm.conf, " --fail", "");
    expect(states(swarm.ok("up", "--json"))).toEqual(["planner idle", "coder idle started"]);
    expect(swarm.stalls("coder")).toEqual([]);
  },
);

test.skipIf(NO_TMUX)("up succeeds where an agent fails only at its first start", () => {
  const swarm = launchable();
  const once = 'if mkdir "$AGENT_RECORDS/failed" 2>/dev/null; then exit 1; fi\nexec ';
  edit(`${swarm.bin}/stand-in`, "exec ", () => once);
  expect(states(swarm.ok("up", "--json"))).toEqual(["planner idle started", "coder idle started"]);
});

test.skipIf(NO_TMUX)("down ends the agents of a project that was moved while they ran", () => {
  const swarm = launchable();
  swarm.ok("up");
  const pids = ["planner", "coder"].map((role) => swarm.starts(role)[0].pid);
  renameSync(swarm.root, `${swarm.root} moved`);
  swarm.root += " moved";
  swarm.run("doctor", "--fix");
  expect(swarm.run("up").err).toContain("End them first: swarmforge down");
  expect(swarm.ok("down", "--json").json.ended).toEqual(["planner", "coder"]);
  expect([pids.map(isRunning), swarm.tmux("list-sessions").code]).toEqual([[false, false], 1]);
  expect(states(swarm.ok("up", "--json"))).toEqual(["planner idle started", "coder idle started"]);
});

test.skipIf(NO_TMUX)("down also ends what an agent starts while it is being ended", () => {
  const swarm = launchable();
  edit(swarm.conf, /^window coder .*/m, "$& --parting-server");
  swarm.ok("up", "coder");
  swarm.ok("down");
  const survivors = swarm.partingServers("coder").filter(isRunning);
  for (const pid of survivors) process.kill(pid);
  expect([swarm.partingServers("coder").length, survivors]).toEqual([1, []]);
});

test.skipIf(NO_TMUX)(
  "down ends the agents, their servers and the daemon, keeps the work, and up goes on with it",
  async () => {
    const swarm = launchable();
    edit(swarm.conf, /^window .*/gm, "$& --server");
    const { daemon } = swarm.ok("up", "--json").json;
    const pidsOf = (role) => swarm.starts(role).flatMap(({ pid, server }) => [pid, server]);
    swarm.ok("down", "coder");
    expect([...pidsOf("coder"), ...pidsOf("planner"), daemon].map(isRunning)).toEqual([false, false, true, true, true]);
    swarm.note("planner", "coder");
    await until(() => /wake-postponed coder/.test(swarm.log()));
    expect([swarm.stateOf("coder"), swarm.starts("coder").length]).toEqual(["unknown", 1]);

    expect(swarm.ok("down", "--json").json).toEqual({ ended: ["planner"], daemon_stopped: true, removed: [] });
    expect([...pidsOf("planner"), daemon].map(isRunning)).toEqual([false, false, false]);
    expect(swarm.tmux("list-sessions").code).toBe(1);
    expect(swarm.ok("status").out).toContain("Cannot wake coder: swarmforge down has ended the agents.");
    swarm.ok("up");
    await until(() => swarm.files("coder", "inbox/completed").length === 1);
  },
);

test("down --remove lists what it would lose, and otherwise leaves only the user's files", () => {
  const swarm = launchable();
  const commit = swarm.commit("coder");
  write(`${swarm.worktree("coder")}/notes.txt`, "mine");
  const mail = swarm.note("planner", "coder");
  const before = contentsOf(swarm.root);
  const { code, err } = swarm.run("down", "--remove");
  expect([code, contentsOf(swarm.root)]).toEqual([2, before]);
  for (const part of [
    basename(mail),
    `unmerged commit: ${commit.slice(0, 7)}`,
    "uncommitted: .worktrees/coder/notes.txt",
  ])
    expect(err).toContain(part);

  swarm.ok("withdraw", basename(mail));
  git(swarm.root, "merge", "-q", commit);
  rmSync(`${swarm.worktree("coder")}/notes.txt`);
  swarm.ok("down", "--remove");
  expect(readdirSync(swarm.root).sort()).toEqual([".git", "README.md", "swarmforge", "work-1.txt"]);
  expect([git(swarm.root, "branch"), git(swarm.root, "worktree", "list").split("\n").length]).toEqual(["* main", 1]);
});

test("a missing tmux, agent and prompt, and a bad conf, give one list and start nothing", () => {
  const swarm = launchable(["planner", "coder", "reviewer"]);
  edit(swarm.conf, "coder stand-in coder", "coder absent coder\nwindow tester stand-in tester 'open");
  rmSync(`${swarm.root}/swarmforge/roles/reviewer.prompt`);
  symlinkSync(Bun.which("git"), `${swarm.bin}/git`);
  swarm.env.PATH = swarm.bin;
  const before = contentsOf(swarm.root);
  const { code, json } = swarm.run("up", "--json");
  expect([code, contentsOf(swarm.root), readdirSync(swarm.env.TMUX_TMPDIR)]).toEqual([1, before, []]);
  expect(json.error.problems).toEqual(
    [
      "Line 7: a quote",
      "tmux is not on PATH",
      "'absent', the agent of coder",
      "tester.prompt is missing",
      "reviewer.prompt is missing",
    ].map((part) => expect.stringContaining(part)),
  );
});

test.skipIf(NO_TMUX)("up starts no second agent beside one that a person started", async () => {
  const swarm = launchable();
  await new Tmux(swarm).prompt("swarmforge-coder");
  expect(swarm.run("up")).toMatchObject({
    code: 1,
    err: expect.stringContaining("up did not start are running for coder"),
  });
});

test.skipIf(NO_TMUX)("attach opens the worker's session, and says so where there is none", async () => {
  const swarm = launchable();
  expect(swarm.run("attach")).toMatchObject({ code: 1, err: expect.stringContaining("swarmforge up") });
  swarm.ok("up");
  new Tmux().session("person", [...PROGRAM, "attach", "coder", "--root", swarm.root]);
  await until(() => swarm.tmux("list-clients", "-F", "#{client_session}").out === "swarmforge-coder\n");
});

test.skipIf(NO_TMUX)("the daemon keeps the machine awake for as long as it runs", async () => {
  const swarm = launchable();
  write(`${swarm.bin}/caffeinate`, '#!/bin/sh\necho $$ > "$AGENT_RECORDS/awake"\nshift\nexec "$@"\n', 0o755);
  swarm.env.SWARMFORGE_PREVENT_SLEEP = undefined;
  const { daemon } = swarm.ok("up", "--json").json;
  const pid = await until(
    () => existsSync(`${swarm.env.AGENT_RECORDS}/awake`) && Number(read(`${swarm.env.AGENT_RECORDS}/awake`)),
  );
  expect(isRunning(pid)).toBe(true);
  process.kill(daemon, "SIGKILL");
  await until(() => !isRunning(pid));
});

test.skipIf(NO_TMUX).each(["july", "september"])(
  "up runs a %s project of upstream's without its scripts",
  async (generation) => {
    const swarm = upstreamProject(generation, "window lead stand-in master coder\nwindow coder stand-in coder\n");
    const transcript = `${scratchFolder()}/transcript`;
    withStandIn(swarm, [process.execPath, `${CHECKOUT}/test/support/scripted-agent.ts`, transcript]);
    for (const name of ["constitution", "constitution/articles/handoffs", "roles/lead", "roles/coder"])
      write(`${swarm.root}/swarmforge/${name}.prompt`, `The ${name}.\n`);
    // Neither tracked nor ignored, the copies in a worktree are what an agent's `git add -A` would take.
    edit(`${swarm.root}/.gitignore`, "swarmforge/\n", "");
    git(swarm.root, "commit", "-qam", "Ignore less");
    swarm.ok("up");
    expect(read(`${swarm.worktree("coder")}/swarmforge/constitution/articles/handoffs.prompt`)).toContain("handoffs");
    expect(git(swarm.worktree("coder"), "status", "--porcelain")).toBe("");
    expect(swarm.ok("prompt", "--role", "coder").out).toMatch(
      /^Read swarmforge\/constitution.prompt.*The roles\/coder/s,
    );

    swarm.ok("task", "login");
    await until(() => swarm.files("coder", "inbox/completed").length === 1);
    expect(read(`${swarm.worktree("coder")}/lead-login.txt`)).toStartWith("0");
    expect(read(transcript)).not.toContain("upstream's");
  },
);
