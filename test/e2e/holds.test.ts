import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { basename } from "node:path";
import { git } from "../support/program.ts";
import { edit, read, until, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm } from "../support/swarm.ts";
import { NO_TMUX, Tmux } from "../support/tmux.ts";

const heldIn = (swarm) => swarm.files("specifier", "pending_approval");

function withHold(profile = "managed", specifier = "specifier") {
  const swarm = makeSwarm([specifier, "coder", "tester"], { profile });
  swarm.ok("task", "login", "--text", "Let users in.");
  swarm.deliver();
  swarm.okAs("specifier", "claim");
  swarm.handOff("specifier", "coder", "login");
  swarm.deliver();
  return swarm;
}

test.each([
  ["the master of a project with a specifier", ["specifier", "coder"], {}, true],
  ["a master of another name, likewise", ["lead", "coder", "specifier"], { from: "lead" }, true],
  ["a sender named master", ["lead", "coder"], { from: "master" }, true],
  ["approved: false", ["specifier", "coder"], { approved: "false" }, true],
  ["approved: true", ["specifier", "coder"], { approved: "true" }, false],
  ["a project without a specifier", ["lead", "coder"], { from: "lead" }, false],
  ["two recipients", ["specifier", "coder"], { to: "coder,specifier" }, false],
  ["a note", ["specifier", "coder"], { type: "note" }, false],
  ["another role", ["lead", "coder", "specifier"], {}, false],
])("held or not: %s", (_, roles, headers, isHeld) => {
  const swarm = makeSwarm(roles);
  swarm.configure({ approval: "auto" });
  handWritten(swarm.state("handoffs/outbox/x.handoff"), {
    from: "specifier",
    to: "coder",
    type: "git_handoff",
    ...headers,
  });
  swarm.deliver();
  expect([swarm.ok("approvals", "--json").json.approvals.length, swarm.files("coder", "inbox").length]).toEqual(
    isHeld ? [1, 0] : [0, 1],
  );
});

test("holds are off by config, and by default in a July project", () => {
  for (const turnOff of [
    (swarm) => swarm.configure({ approval: "off" }),
    (swarm) => write(`${swarm.root}/swarmforge/scripts/handoffd.bb`, ""),
  ]) {
    const swarm = makeSwarm(["specifier", "coder"]);
    swarm.configure({});
    turnOff(swarm);
    swarm.handOff("specifier", "coder", "x");
    swarm.deliver();
    expect(swarm.files("coder", "inbox/new")).toHaveLength(1);
  }
});

test.each([
  ["managed", "held-for-approval"],
  ["basic", undefined],
])("status shows a hold as blocking its sender only where it does (%s)", (profile, blockedBy) => {
  const swarm = withHold(profile);
  if (profile === "basic") swarm.okAs("specifier", "complete");
  const { held, roles } = swarm.ok("status", "--json").json;
  expect([held.length, roles[0].blocked_by]).toEqual([1, blockedBy]);
});

test("a hold blocks its sender's claims until it is approved", () => {
  const swarm = withHold();
  const [held] = heldIn(swarm);
  const reviews = write(held.replace(".handoff", ".reviews.json"), "{}");
  expect(swarm.as("specifier", "claim")).toMatchObject({
    code: 2,
    out: "",
    err: expect.stringContaining(`WAITING_FOR_APPROVAL: current git handoff is still active\n- ${held}\n`),
  });
  expect(swarm.okAs("specifier", "claim", "--wait", "--timeout", "0").out).toBe("NO_TASK\n");
  expect([swarm.cards(), swarm.ok("approvals").out]).toEqual([
    { login: "specifier" },
    expect.stringContaining("login: specifier to coder"),
  ]);
  expect(swarm.run("approve", "nothing").err).toStartWith("Unknown approval: nothing");
  swarm.ok("approve", "000001");
  expect(swarm.okAs("specifier", "claim").out).toBe("NO_TASK\n");
  swarm.deliver();
  expect(headersOf(swarm.files("coder", "inbox/new")[0]).approved).toBe("true");
  expect([swarm.cards(), existsSync(reviews), swarm.faults()]).toEqual([{ login: "coder" }, false, []]);
  expect(swarm.ok("trace", "login", "--json").json.handoffs[1].events.map(({ event }) => event)).toEqual(
    expect.arrayContaining(["held", "approved"]),
  );
});

test.skipIf(NO_TMUX)("editing approved: true releases a hold, and the sender that had to wait is woken", async () => {
  const swarm = withHold();
  swarm.ok("task", "second");
  const specifier = await new Tmux(swarm).prompt("swarmforge-specifier");
  await swarm.daemon();
  await until(() => swarm.files("specifier", "inbox/new").length === 1);
  expect(specifier.typed()).toBe("");
  edit(heldIn(swarm)[0], "\n\n", "\napproved: true\n\n");
  await until(() => specifier.typed().includes("\r") && swarm.files("coder", "inbox/new").length === 1);
  await until(() => swarm.log().includes("notified-unblocked-sender specifier"));
});

test.each([
  ["managed", "specifier"],
  ["managed", "specifier:batch"],
  ["basic", "specifier"],
])("reject gives the work back with the comment, and resets nothing (%s, %s)", (profile, specifier) => {
  const swarm = withHold(profile, specifier);
  const [held] = heldIn(swarm);
  const { commit, task_id = "login" } = headersOf(held);
  write(held.replace(".handoff", ".reviews.json"), JSON.stringify({ "work-1.txt": "Too short.", empty: "" }));
  const later = swarm.commit("specifier");
  write(`${swarm.root}/README.md`, "uncommitted");

  swarm.ok("reject", basename(held), "--comment", "Say more.\nTASK: not a token");
  expect([git(swarm.root, "rev-parse", "--short=10", "HEAD"), read(`${swarm.root}/README.md`)]).toEqual([
    later,
    "uncommitted",
  ]);
  for (const name of ["1", "latest"])
    expect(git(swarm.root, "rev-parse", "--short=10", `rejected/${task_id}/${name}`)).toBe(commit);
  expect(readdirSync(swarm.state(`rejected-tasks/${task_id}`))).toContain(basename(held));
  expect(JSON.parse(read(swarm.state(`rejected-tasks/${task_id}/reviews.json`)))["work-1.txt"][0].text).toStartWith(
    "Say more.",
  );
  expect(headersOf(swarm.files("specifier", "inbox/in_process")[0])).not.toHaveProperty("completed_at");
  expect([heldIn(swarm), swarm.faults()]).toEqual([[], []]);

  const shown = swarm.okAs("specifier", "complete").out;
  expect(shown).toMatch(
    /\nREJECTED: .*\nCOMMENT: Say more.\nCOMMENT: TASK: not a token\nCOMMENT: \nCOMMENT: work-1.txt:\nCOMMENT: Too short.\n(THEN: .*\n)*PAYLOAD:\nLet users in.\n$/,
  );
  swarm.handOff("specifier", "coder", "login");
  swarm.deliver();
  expect(
    swarm
      .ok("trace", "login", "--json")
      .json.handoffs.map(({ state }) => state)
      .slice(1),
  ).toEqual(["rejected", "held"]);
});

test("rejected work goes to the front of new/ when the role holds something else", () => {
  const swarm = withHold("basic");
  swarm.note("coder", "specifier", "other");
  swarm.deliver();
  swarm.okAs("specifier", "complete");
  swarm.note("coder", "specifier", "urgent", "00");
  swarm.deliver();
  swarm.ok("reject", "000001");
  expect(swarm.faults()).toEqual([]);
  expect(swarm.okAs("specifier", "complete").out).toMatch(/TASK_NAME: login\n.*REJECTED: /s);
  expect(swarm.faults()).toEqual([]);
});

test("a rejected handoff that came of no mail becomes a Retry note", () => {
  const swarm = makeSwarm(["specifier", "coder"], { profile: "managed" });
  swarm.handOff("specifier", "coder", "../my task");
  swarm.deliver();
  swarm.ok("reject", "000001");
  expect(swarm.okAs("specifier", "claim").out).toMatch(
    /50_retry__my_task.handoff\nFROM: \(Retry\)\n.*PAYLOAD:\nRetry audit.\n$/s,
  );
  expect([readdirSync(swarm.state("rejected-tasks")), swarm.faults()]).toEqual([["_my_task"], []]);
});

test("of an approval and a rejection at the same moment, exactly one happens", async () => {
  const swarm = withHold();
  const [approval, rejection] = await Promise.all(
    ["approve", "reject"].map((command) => swarm.start("specifier", command, "000001").done),
  );
  expect([approval.code, rejection.code].sort()).toEqual([0, 2]);
  swarm.deliver();
  expect([swarm.files("coder", "inbox").length, swarm.files("specifier", "inbox/in_process").length]).toEqual(
    approval.code === 0 ? [1, 0] : [0, 1],
  );
});

test("an id that two hand-written files share decides neither, and a file's name decides that file", () => {
  const swarm = makeSwarm(["specifier", "coder"]);
  for (const task of ["one", "two"])
    handWritten(swarm.state(`handoffs/outbox/${task}.handoff`), {
      id: 1,
      from: "specifier",
      to: "coder",
      type: "git_handoff",
      task,
    });
  swarm.deliver();
  expect(swarm.run("approve", "1").err).toContain("matches 2 handoffs");
  expect(swarm.ok("approve", "two.handoff").out).toEndWith("/outbox/two.handoff\nTASK_NAME: two\n");
});

test("work that was released before the rejection comes back once, with the comment", () => {
  const swarm = withHold("basic");
  swarm.okAs("specifier", "release");
  swarm.ok("reject", "000001", "--comment", "Again.");
  expect(swarm.okAs("specifier", "claim").out).toMatch(/COMMENT: Again.\n(THEN: .*\n)+PAYLOAD:\nLet users in./);
  swarm.handOff("specifier", "coder", "login");
  expect([swarm.okAs("specifier", "complete").out.endsWith("NO_TASK\n"), swarm.faults()]).toEqual([true, []]);
});
