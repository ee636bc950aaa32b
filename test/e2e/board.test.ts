import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { swarmforge } from "../support/program.ts";
import { read, until, write } from "../support/scratch.ts";
import { makeSwarm, queuedPath } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

test("the board's subcommands do what upstream's script does, silently", () => {
  const swarm = makeSwarm();
  const board = (...args) => swarmforge(["board", ...args, "--root", swarm.root], { cwd: "/" });
  expect(board("list")).toMatchObject({ code: 0, out: "" });
  expect(board("increment-audit", "--task-id", "any").code).toBe(0);
  expect(board("create", "Log In", "lead", "--text", "No newline")).toMatchObject({ code: 0, out: "", err: "" });
  expect(board("list").out).toMatch(/^Log In\tlead\t(\S+)\t\1\t\d{8}T\d{12}Z-log-in\t0\n$/);
  expect([read(swarm.state("board/Log In.txt")), read(`${swarm.root}/tasks/Log In.md`)]).toEqual([
    "No newline",
    "# Log In\n\nNo newline\n",
  ]);
  board("--lane", "ignored", "create", "--name", "second", "--lane", "coder", "--task-id", "id-2");
  board("increment-audit", "--task-id", "id-2");
  board("move", "LOG IN", "reviewer");
  board("done", "second");
  expect(board("list").out).toMatch(/^Log In\treviewer\t.*\t0\nsecond\tdone\t.*\tid-2\t1\n$/);
  board("delete", "log in");
  expect([
    swarm.cards(),
    existsSync(swarm.state("board/Log In.txt")),
    existsSync(`${swarm.root}/tasks/Log In.md`),
  ]).toEqual([{ second: "done" }, false, true]);
  expect([board("lanes").out, board("master-lane").out]).toEqual(["lead\ncoder\nreviewer\n", "lead\n"]);

  for (const [args, message] of [
    [["create", "SECOND", "lead"], "Duplicate task name: SECOND"],
    [["create"], "Missing task name"],
    [["move", "second"], "Missing lane"],
    [["done", "absent"], "Unknown task name: absent"],
    [["increment-audit"], "Missing task ID"],
    [["increment-audit", "--task-id", "ID-2"], "Unknown task ID: ID-2"],
    [["archive"], "Missing role"],
    [["lists"], "Usage:"],
    [["done", "second", "third"], "Unexpected argument 'third'"],
    [["delete", "second", "third"], "Unexpected argument 'third'"],
    ...["../up", "a\tb", "x".repeat(81)].map((name) => [["create", name, "lead"], "Task name"]),
  ]) {
    expect(board(...args)).toMatchObject({ code: 1, out: "", err: expect.stringContaining(message) });
  }
});

test("short, untidy and broken rows survive a change to another", () => {
  const swarm = makeSwarm();
  write(swarm.state("board/tasks.tsv"), "\ufeffold\tlead\ta\tb\r\n\r\nnonsense\r\n other \t coder\ta\tb\tid\tmany\r\n");
  expect(swarm.ok("board").err).toContain("Line 3 of tasks.tsv is no card");
  swarm.ok("board", "increment-audit", "--task-id", "id");
  expect(read(swarm.state("board/tasks.tsv"))).toBe("old\tlead\ta\tb\nnonsense\nother\tcoder\ta\tb\tid\t1\n");
});

test("changes at the same moment are all kept", async () => {
  const swarm = makeSwarm();
  await Promise.all([..."abcdefgh"].map((name) => swarm.start("lead", "task", name).done));
  expect([Object.keys(swarm.cards()).length, swarm.files("lead", "outbox").length]).toEqual([8, 8]);
});

test("in an upstream project, task writes the card, its document and the dashboard's note", () => {
  const swarm = makeSwarm();
  write(`${swarm.root}/swarmforge/constitution.prompt`, "");
  const path = queuedPath(swarm.ok("task", "login", "--text", "Let users in."));
  expect(path).toMatch(/outbox\/50_\d{8}T\d+Z_from_New_Task_to_lead.handoff$/);
  expect(read(path)).toMatch(
    /^id: \w+_from_New_Task\nfrom: \(New Task\)\nto: lead\npriority: 50\ntype: note\ntask_id: \S+\ntask: login\ncreated_at: \S+\n\nLet users in.\n$/,
  );
  expect(read(`${swarm.root}/tasks/login.md`)).toBe("# login\n\nLet users in.\n");
});

test("the drawn board fits 80 columns, with wide characters and many lanes", () => {
  const swarm = makeSwarm(["a", "b", "c", "d", "e", "f"]);
  for (const [name, lane] of [
    ["ログイン画面をもっと速くする", "a"],
    ["next", "b"],
    ["shipped", "done"],
  ])
    swarm.ok("board", "create", name, lane);
  const lines = swarm.ok("board").out.split("\n");
  expect(lines[2]).toMatch(/^ログイン画面.*… +next$/);
  expect(Bun.stringWidth(lines[2].split("next")[0])).toBe(lines[0].indexOf("b"));
  expect(Math.max(...lines.map((line) => Bun.stringWidth(line)))).toBeLessThanOrEqual(80);
  expect(lines.at(-2)).toEndWith("shipped");
});

test.skipIf(NO_TMUX)("panes are archived on request, and after each delivery in the managed profile", async () => {
  const swarm = makeSwarm(["lead", "coder"], { profile: "managed" });
  const tmux = new Tmux(swarm);
  for (const role of ["lead", "coder"]) await tmux.prompt(`swarmforge-${role}`, { screen: `I am ${role}` });
  await until(() => tmux.screen("swarmforge-coder").includes("I am"));
  swarm.ok("board", "create", "x", "coder");
  swarm.ok("board", "archive", "nobody");
  swarm.ok("board", "archive-all");
  expect([read(swarm.state("sessions/coder/pane.txt")).trim(), existsSync(swarm.state("sessions/lead"))]).toEqual([
    "I am coder",
    false,
  ]);
  swarm.note("lead", "coder");
  swarm.deliver();
  expect(read(swarm.state("sessions/lead/pane.txt"))).toStartWith("I am lead");
});
