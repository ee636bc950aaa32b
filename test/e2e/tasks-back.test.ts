// A task's way back: returns, cancelling, and gates.

import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { git, succeeded } from "../support/program.ts";
import { age, contentsOf, read, write } from "../support/scratch.ts";
import { handWritten, headersOf, linesOf, makeSwarm, withTasksAt } from "../support/swarm.ts";

const PROFILES = ["basic", "managed"];
const ROLES = ["planner", "coder", "qa"];
const revertLine = (text) => /git revert .*/.exec(text)?.[0];

test.each(PROFILES)(
  "a return needs no merge or audit, goes back with its text, and is mended and finished (%s)",
  (profile) => {
    const swarm = withTasksAt("qa", ["a"], ROLES, profile === "basic" ? {} : { propagation: { qa: "back-all" } });
    swarm.okAs("qa", "claim");
    const text = `It fails.\n${"Because of this. ".repeat(20).trim()}`;
    const { out } = swarm.okAs("qa", "return", "--message", text);
    expect(out).toMatch(/^HANDOFF QUEUED: .*_to_coder.handoff\nCOMPLETED: .*\nNO_TASK\n$/);
    expect(swarm.as("qa", "submit", "--to", "planner", "--task", "a").err).toContain("sent task 'a' back");
    swarm.deliver();
    expect([swarm.tasks(), swarm.cards(), swarm.files("planner", "inbox/new")]).toEqual([
      { a: "queued coder" },
      { a: "coder" },
      [],
    ]);
    expect(swarm.follow("coder").out).toMatch(
      RegExp(`\nRETURNED: qa .*Mend it.*hand it on.*\nCARD: a\nBuild a.\n.*${text}\n$`, "s"),
    );
    swarm.follow("qa");
    while (swarm.tasks().a !== "done" || swarm.files("planner", "inbox/new").length > 0) swarm.follow("planner");
    expect(swarm.faults()).toEqual([]);
    expect(swarm.ok("trace", "a").out).toContain("(returned)");
  },
);

test.each(PROFILES)(
  "the last role's submit to the coder is a return, and finishes nothing else that it holds (%s)",
  (profile) => {
    const swarm = withTasksAt(
      "qa",
      ["a", "b"],
      ["planner", "coder", "qa:batch"],
      profile === "basic" ? {} : { propagation: { qa: "back-all" } },
    );
    swarm.okAs("qa", "claim");
    swarm.handOff("qa", "coder", "b");
    swarm.deliver();
    expect(swarm.tasks()).toEqual({ a: "working qa", b: "queued coder" });
    expect(swarm.files("planner", "inbox/new")).toEqual([]);
    expect(swarm.follow("coder").out).toContain("\nRETURNED: ");
    swarm.follow("qa");
    expect(swarm.tasks()).toMatchObject({ a: "done", b: expect.stringMatching(/ qa$/) });
  },
);

test("a return to the first role is not finished work, and a reverse copy from the last role is neither", () => {
  const swarm = withTasksAt("qa", ["a"], ROLES, { propagation: { qa: "back-all" } });
  const { commit } = headersOf(swarm.files("qa", "inbox/new")[0]);
  const copy = {
    from: "qa",
    to: "planner",
    priority: "00",
    type: "git_handoff",
    task: "a",
    commit,
    "non-forwarding": "true",
  };
  handWritten(swarm.state("handoffs/outbox/copy.handoff"), copy);
  swarm.deliver();
  expect(swarm.follow("planner").out).not.toContain("RETURNED");
  expect(swarm.tasks()).toEqual({ a: "queued qa" });
  swarm.okAs("qa", "claim");
  swarm.okAs("qa", "return", "--to", "Planner", "--message", "The plan is wrong.");
  swarm.deliver();
  expect(swarm.follow("planner").out).toContain("\nRETURNED: ");
  expect(swarm.tasks()).toEqual({ a: "queued coder" });
});

test.each(PROFILES)("tasks that travel in one handoff are returned one by one (%s)", (profile) => {
  const swarm = withTasksAt("coder", ["a", "b", "c"], ["planner", "coder:batch", "qa"], { profile });
  swarm.follow("coder");
  swarm.okAs("qa", "claim");
  expect(swarm.as("qa", "return", "--message", "No.")).toMatchObject({
    code: 2,
    err: expect.stringContaining("a, b, c"),
  });
  const { out } = swarm.okAs("qa", "return", "--task", "a", "--message", "No.");
  expect([linesOf(out, "TASK_NAME"), linesOf(out, "THEN")[0]]).toEqual([
    ["b"],
    "swarmforge submit --to planner --task b",
  ]);
  expect(swarm.as("qa", "submit", "--to", "planner", "--task", "a").code).toBe(2);
  swarm.okAs("qa", "return", "--task", "c", "--message", "No.");
  swarm.follow("qa");
  expect([swarm.tasks(), swarm.faults()]).toEqual([{ a: "queued coder", b: "done", c: "queued coder" }, []]);
  expect(swarm.ok("trace", "b").out).not.toContain("(returned)");
});

test("what cannot be returned is refused with its cause, and changes nothing", () => {
  const swarm = withTasksAt("coder", ["a"]);
  swarm.note("planner", "qa");
  swarm.ok("task", "b");
  swarm.deliver();
  const refusal = (role, ...flags) => swarm.as(role, "return", "--message", "No.", ...flags).err;
  expect(refusal("coder")).toContain("NO_CURRENT_TASK");
  for (const role of ROLES) swarm.okAs(role, "claim");
  const before = contentsOf(swarm.root);
  expect(refusal("planner")).toContain("first role");
  expect(refusal("qa")).toContain("is no task");
  expect(refusal("coder", "--to", "qa")).toContain("no role before coder");
  expect(refusal("coder", "--task", "b")).toContain("You hold no task 'b'");
  expect(swarm.as("coder", "return").err).toContain("--message");
  expect(contentsOf(swarm.root)).toEqual(before);
});

test("work whose merge stopped at a conflict can be returned by name, once the merge is given up", () => {
  const swarm = withTasksAt("qa", ["a"], ROLES, { profile: "managed" });
  swarm.commit("qa", "work-2.txt", "Mine\n");
  expect(swarm.as("qa", "claim").err).toContain("MERGE_CONFLICT");
  const sendBack = () => swarm.as("qa", "return", "--task", "a", "--message", "It conflicts.");
  expect(sendBack().err).toContain("git merge --abort");
  git(swarm.worktree("qa"), "merge", "--abort");
  expect([sendBack().code, swarm.tasks()]).toEqual([0, { a: "queued coder" }]);
});

test("a return to the master rides along with nothing, and may be answered without a change", () => {
  const swarm = withTasksAt("qa", ["a"], ROLES, { profile: "managed" });
  for (const role of ["qa", "coder"]) {
    swarm.okAs(role, "claim");
    swarm.okAs(role, "return", "--message", "Is this meant?");
    swarm.deliver();
  }
  swarm.follow("planner");
  expect(swarm.findings().map(({ code }) => code)).not.toContain("task-rode-along");
  swarm.okAs("coder", "claim");
  swarm.okAs("coder", "return", "--message", "And this?");
  swarm.deliver();
  swarm.okAs("planner", "claim");
  expect(swarm.send("planner", "coder", "a").out).toStartWith("HANDOFF QUEUED");
});

test("where nobody holds a cancelled task, cancel and then status give the revert", () => {
  const swarm = withTasksAt("qa", ["a", "b"]);
  const inCoder = ({ err }) => /git -C \S+\/coder revert .*/.exec(err)?.[0];
  expect(inCoder(swarm.ok("cancel", "a"))).toMatch(/--no-edit \w{10} \w{10}$/);
  for (const role of ["qa", "planner"]) swarm.follow(role);
  succeeded(swarm.shell("planner", revertLine(swarm.ok("status").out)));
  expect([swarm.ok("status").out, git(swarm.root, "ls-files", "work-2.txt")]).toEqual([
    expect.not.stringContaining("revert"),
    "",
  ]);
  succeeded(swarm.shell("planner", inCoder(swarm.ok("cancel", "a"))));
  expect(inCoder(swarm.ok("cancel", "a"))).toBeUndefined();
});

test("a task's fifth return is held, whether by return or by submit", () => {
  const swarm = withTasksAt("qa", ["a"]);
  for (let round = 1; round <= 5; round++) {
    swarm.okAs("qa", "claim");
    if (round % 2) swarm.okAs("qa", "return", "--message", "Again.");
    else swarm.send("qa", "coder", "a") && swarm.okAs("qa", "complete");
    swarm.deliver();
    if (round < 5) swarm.follow("coder");
  }
  expect(swarm.tasks()).toEqual({ a: "held qa" });
  expect(swarm.ok("status").out).toMatch(/return\s+number\s+5/);
  expect(swarm.ok("approvals").out).toContain("\n  > Again.\n");
  swarm.ok("approve", "a");
  swarm.deliver();
  expect(swarm.tasks()).toEqual({ a: "queued coder" });
});

test("status names a returned task whose commits have reached the root with a later one", () => {
  const swarm = withTasksAt("qa", ["a", "b"]);
  const { commit } = swarm.okAs("qa", "claim", "--json").json.items[0].headers;
  swarm.okAs("qa", "return", "--message", "No.");
  swarm.follow("qa");
  const riders = () => swarm.findings().filter(({ code }) => code === "task-rode-along");
  expect(riders()).toEqual([]);
  swarm.follow("planner");
  expect(riders()).toMatchObject([{ severity: "info", message: expect.stringMatching(`^a .*: ${commit}.$`) }]);
  expect(swarm.ok("status").out).toContain("a was sent back");
  for (const role of ["coder", "qa"]) swarm.follow(role);
  expect(riders()).toEqual([]);
});

test.each(PROFILES)(
  "a cancelled task's holder is told what to revert, and its work goes on under no name (%s)",
  (profile) => {
    const swarm = withTasksAt("coder", ["old"], ROLES, { profile });
    swarm.follow("coder");
    for (const name of ["doomed", "keep"]) swarm.ok("task", name);
    swarm.deliver();
    const planned = swarm.follow("planner").commit;
    const { commit } = swarm.follow("coder", /submit|complete/);
    swarm.follow("planner");
    const { out, err } = swarm.ok("cancel", "Doomed", "--message", "Not wanted.\nTASK: x");
    expect([linesOf(out, "BRANCH"), linesOf(out, "TASK_NAME")]).toEqual([["main", "swarmforge-coder"], ["doomed"]]);
    expect(err).toContain("coder has it in hand");
    expect(swarm.stalls("coder")).toMatchObject([{ code: "work-unseen", passing: true }]);

    const told = swarm.okAs("coder", "complete").out;
    expect(told).toMatch(/\nCANCELLED: .*\nCOMMENT: Not wanted.\nCOMMENT: TASK: x\nTHEN: swarmforge complete\nPAYLOAD/);
    expect(revertLine(told)).toBe(`git revert --no-edit ${commit} ${planned}`);
    for (const task of ["doomed", "keep"])
      expect(swarm.as("coder", "submit", "--to", "qa", "--task", task)).toMatchObject({
        code: 2,
        err: expect.stringMatching(/^CANCELLED: /),
      });
    succeeded(swarm.shell("coder", revertLine(told)));
    expect(revertLine(swarm.okAs("coder", "claim").out)).toBeUndefined();
    expect(swarm.okAs("coder", "complete").err).toBe("");
    swarm.okAs("coder", "claim");
    expect(swarm.as("coder", "submit", "--to", "qa", "--task", "doomed").err).toStartWith("CANCELLED: ");
    expect([swarm.tasks(), swarm.faults()]).toEqual([
      { old: "queued qa", doomed: "cancelled", keep: "working coder" },
      [],
    ]);
    for (const args of [
      ["retry", "doomed"],
      ["task", "doomed"],
      ["board", "done", "doomed"],
      ["cancel", "domed"],
    ])
      expect(swarm.run(...args).code).not.toBe(0);
  },
);

test("an agent that merged by its own means is still told of its own commits", () => {
  const swarm = withTasksAt("coder", ["a"]);
  const planned = swarm.okAs("coder", "claim", "--json").json.items[0].headers.commit;
  git(swarm.worktree("coder"), "merge", "-q", planned);
  const commits = [swarm.commit("coder"), swarm.commit("coder")];
  swarm.ok("cancel", "a");
  expect(revertLine(swarm.okAs("coder", "claim").out)).toBe(
    `git revert --no-edit ${commits.reverse().join(" ")} ${planned}`,
  );
});

test("cancel takes mail from every place, and mail that is offered again goes nowhere", () => {
  const swarm = withTasksAt("qa", ["finished"]);
  swarm.follow("qa");
  swarm.configure({ approval: { after: ["coder"] } });
  for (const name of ["held", "failed", "queued"]) swarm.ok("board", "create", name, "coder");
  swarm.handOff("coder", "qa", "held");
  handWritten(swarm.folder("coder", "outbox/x.handoff"), {
    from: "coder",
    to: "nobody",
    type: "git_handoff",
    task: "failed",
  });
  swarm.deliver();
  const text = read(swarm.handOff("coder", "qa", "queued"));
  swarm.ok("task", "waits", "--after", "held");
  const names = Object.keys(swarm.cards());
  expect(names.map((name) => swarm.ok("cancel", name, "--json").json.withdrawn.length)).toEqual([1, 1, 1, 1, 0]);
  age(write(swarm.folder("coder", "outbox/again.handoff"), text));
  swarm.deliver();
  expect(Object.values(swarm.tasks())).toEqual(names.map(() => "cancelled"));
  expect([swarm.cards().finished, swarm.files("planner", "inbox/new"), swarm.files("qa", "inbox/new")]).toEqual([
    "planner",
    [],
    [],
  ]);
  expect([swarm.faults(), swarm.run("status", "--check").code]).toEqual([[], 0]);
});

test("another task's commits are never named for reverting: a batch's, or ones merged along the way", () => {
  const swarm = withTasksAt("qa", ["a", "b"], ["planner", "coder", "qa:batch"]);
  const { commit: shared } = swarm.follow("qa", /submit|complete/);
  swarm.okAs("qa", "return", "--task", "a", "--message", "No.");
  swarm.follow("qa");
  const { commits } = swarm.ok("cancel", "a", "--json").json;
  expect([commits.length, commits.join()]).toEqual([2, expect.not.stringContaining(shared)]);

  swarm.ok("task", "c", "--priority", "low");
  swarm.deliver();
  const [notice] = swarm.follow("planner", /merge/).results[0].err.match(/swarmforge merge .*/);
  succeeded(swarm.shell("planner", notice));
  expect(swarm.ok("cancel", "c", "--json").json.commits).toEqual([]);
});

test("commits that were made before a release are still the task's", () => {
  const swarm = withTasksAt("planner", ["a"]);
  const { commit } = swarm.follow("planner", /submit|complete/);
  swarm.ok("release");
  expect(swarm.ok("cancel", "a", "--json").json).toMatchObject({
    branches: ["main"],
    commits: [expect.stringMatching(commit)],
  });
});

test("a cancelled task's name is free only once its mail is gone", () => {
  const swarm = withTasksAt("coder", ["a"]);
  swarm.okAs("coder", "claim");
  for (const args of [
    ["cancel", "a"],
    ["board", "delete", "a"],
  ])
    swarm.ok(...args);
  expect(swarm.run("task", "a").err).toContain("still has mail with coder");
  swarm.follow("coder");
  swarm.ok("task", "a");
  swarm.deliver();
  expect(swarm.follow("planner").out).not.toContain("CANCELLED");
});

test("a task that is merged cannot be cancelled", () => {
  const swarm = withTasksAt("qa", ["a"]);
  for (const role of ["qa", "planner"]) swarm.follow(role);
  expect(swarm.run("cancel", "a")).toMatchObject({ code: 2, err: expect.stringContaining("done and merged") });
});

test.each(PROFILES)("the rest of a batch goes on without its cancelled tasks (%s)", (profile) => {
  const swarm = withTasksAt("coder", ["a", "b", "c"], ["planner", "coder:batch", "qa"], { profile });
  swarm.follow("coder", /submit|complete/);
  swarm.ok("cancel", "a");
  const submit = () => swarm.as("coder", "submit", "--to", "qa", "--task", "b");
  expect([submit().err.startsWith("CANCELLED: "), submit().code]).toEqual([true, 0]);
  if (profile === "managed") submit();
  swarm.deliver();
  swarm.ok("cancel", "b");
  expect(swarm.follow("qa").out).toMatch(/\nTASK_NAME: c\n.*CANCELLED: [^\n]*'b'/s);
  expect([swarm.tasks(), swarm.cards()]).toEqual([
    { a: "cancelled", b: "cancelled", c: "done" },
    { a: "coder", b: "qa", c: "done" },
  ]);
});

test("a card whose mail is unclaimed never replaces the name that the sender typed", () => {
  const swarm = withTasksAt("coder", ["doomed", "keep"], ROLES, { profile: "managed" });
  swarm.follow("coder", /submit/);
  for (const args of [
    ["release", "--role", "coder"],
    ["withdraw", "doomed"],
    ["board", "delete", "doomed"],
  ])
    swarm.ok(...args);
  expect(swarm.as("coder", "submit", "--to", "qa", "--task", "doomed")).toMatchObject({
    code: 2,
    err: expect.stringContaining("not a current board task"),
  });
  expect(swarm.tasks()).toEqual({ keep: "queued coder" });
});

test("upstream's dashboard reads a board with every kind of task", () => {
  const swarm = withTasksAt("coder", ["dropped", "cancelled"]);
  swarm.follow("coder", /submit/);
  write(`${swarm.root}/swarmforge/constitution.prompt`, "");
  swarm.ok("task", "waits", "--after", "dropped");
  swarm.ok("cancel", "cancelled");
  expect(swarm.ok("board", "list").out).toMatch(/^(\w+\t(planner|coder)\t\S+\t\S+\t\S+\t0\n){3}$/);
  expect(readdirSync(swarm.state("notify"))).toEqual(["reject-cancelled"]);
  expect(swarm.ok("board").out).toMatch(/\[waits\] waits +\[dropped\] dropped\n +\[cancelled\] cance/);
});

/** Both are held, and `b` was committed on top of `a`. */
function withTwoHeld() {
  const swarm = withTasksAt("coder", ["a", "b"], ["specifier", "coder"]);
  const [a] = swarm.ok("approvals", "--json").json.approvals;
  return Object.assign(swarm, { a: a.commit });
}

test("init gates a specifier's handoffs to any number of recipients, and a misspelt gate is refused", () => {
  const swarm = makeSwarm(["specifier", "coder", "qa"]);
  swarm.handOff("specifier", "coder,qa", "a");
  swarm.deliver();
  expect(swarm.files("specifier", "pending_approval")).toHaveLength(1);
  swarm.configure({ approval: { after: ["specifer"] } });
  expect(swarm.run("daemon", "--once").err).toContain("Did you mean 'specifier'?");
  expect(swarm.faults()).toMatchObject([{ code: "config-invalid", severity: "error" }]);
});

test("approve takes several IDs, all or none, and none from an agent", () => {
  const swarm = withTwoHeld();
  const [held] = swarm.files("specifier", "pending_approval");
  expect(swarm.run("approve", "a", "absent").code).toBe(2);
  expect(swarm.as("specifier", "approve", "a")).toMatchObject({
    code: 2,
    err: expect.stringContaining("SWARMFORGE_ROLE"),
  });
  expect(swarm.as("specifier", "header", held, "approved", "true", "--as", "approve").code).toBe(2);
  expect(swarm.tasks()).toEqual({ a: "held specifier", b: "held specifier" });
  const diffs = swarm.ok("approvals", "--diff", "--json").json.approvals.map(({ diff }) => diff.match(/^\+\+\+ .*/gm));
  expect(diffs).toEqual([["+++ b/work-1.txt"], ["+++ b/work-2.txt"]]);
  expect(linesOf(swarm.ok("approve", "a", "b", "a").out, "TASK_NAME")).toEqual(["a", "b"]);
});

function resend(swarm) {
  swarm.ok("withdraw", "b");
  swarm.send("specifier", "coder", "b");
  swarm.deliver();
}

test.each([
  ["reverted", "reject", (swarm) => git(swarm.root, "revert", "--no-edit", swarm.a) && resend(swarm)],
  [
    "undone by hand",
    "reject",
    (swarm) => git(swarm.root, "rm", "work-1.txt") && git(swarm.root, "commit", "-m", "Undo") && resend(swarm),
  ],
  ["approved after all", "reject", (swarm) => swarm.follow("specifier") && swarm.ok("approve", "a")],
  ["passed once", "cancel", (swarm) => swarm.ok("approve", "b", "--anyway") && resend(swarm)],
])("a commit that carries another task's is refused, until that is %s (%s)", (_, ending, clear) => {
  const swarm = withTwoHeld();
  swarm.ok(ending, "a");
  expect(swarm.run("approve", "b")).toMatchObject({
    code: 2,
    err: expect.stringMatching(`- 'a', which was .*: ${swarm.a}\n`),
  });
  expect(swarm.run("approve", "b").err.includes("git revert")).toBe(ending === "cancel");
  clear(swarm);
  expect(swarm.run("approve", "b").code).toBe(0);
});

test("deleting a rejected task's card does not let its commits through", () => {
  const swarm = withTwoHeld();
  for (const args of [
    ["reject", "a"],
    ["board", "delete", "a"],
    ["daemon", "--once"],
  ])
    swarm.ok(...args);
  expect(swarm.run("approve", "b").code).toBe(2);
});

test("a revert that is itself reverted does not count, nor does pruning the cancelled task", () => {
  const swarm = withTwoHeld();
  swarm.ok("cancel", "a");
  for (const commit of [swarm.a, "HEAD"]) git(swarm.root, "revert", "--no-edit", commit);
  resend(swarm);
  expect(swarm.ok("prune", "--older-than", "0s", "--json").json.tasks).toEqual(["a"]);
  expect(swarm.run("approve", "b").code).toBe(2);
});

test.each(["approve", "reject"])("%s decides a gated handoff's reverse copies with it", (decision) => {
  const swarm = withTasksAt("qa", ["a"], ROLES, { propagation: { qa: "back-all" } });
  swarm.configure({ approval: { after: ["qa"] } });
  swarm.follow("qa");
  expect([
    swarm.files("planner", "pending_approval").length,
    swarm.ok("approvals", "--json").json.approvals.length,
  ]).toEqual([3, 1]);
  swarm.ok(decision, "a");
  swarm.deliver();
  expect([
    swarm.files("planner", "pending_approval"),
    swarm.files("coder", "inbox/new").length,
    swarm.tasks().a,
  ]).toEqual(decision === "approve" ? [[], 1, "done"] : [[], 0, "working qa"]);
});

test("a second handoff that the task's return has overtaken cannot finish it", () => {
  const swarm = withTasksAt("coder", ["a"]);
  swarm.follow("coder", /complete/);
  swarm.handOff("coder", "qa", "a");
  swarm.okAs("coder", "complete");
  swarm.deliver();
  swarm.okAs("qa", "claim");
  swarm.okAs("qa", "return", "--message", "No good.");
  swarm.deliver();
  expect(linesOf(swarm.okAs("qa", "claim").out, "THEN")).toEqual(["swarmforge complete"]);
  expect(swarm.as("qa", "submit", "--to", "planner", "--task", "a").err).toContain("You have sent task 'a' back");
  swarm.follow("qa");
  expect(swarm.tasks()).toEqual({ a: "queued coder" });
  for (const role of ["coder", "qa", "planner"]) swarm.follow(role);
  expect([swarm.tasks(), swarm.faults()]).toEqual([{ a: "done" }, []]);
});
