import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { git, swarmforge } from "../support/program.ts";
import { edit, read, write } from "../support/scratch.ts";
import { handWritten, headersOf, makeSwarm, queuedPath } from "../support/swarm.ts";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const managed = (roles = ["lead", "coder", "cleaner", "tester"], propagation = {}) => makeSwarm(roles, { propagation });
const auditFolder = (swarm, role) => swarm.state(`handoffs/audit_pending/${sha256(role)}`);
const auditCount = (swarm) => swarm.ok("board", "list", "--json").json.cards[0].audits;

/** Takes a new task as far as the coder's claim. */
function coderHolds(swarm, ...tasks) {
  for (const task of tasks) {
    swarm.ok("task", task);
    swarm.deliver();
    swarm.okAs("lead", "claim");
    swarm.handOff("lead", "coder", task);
  }
  swarm.deliver();
  return swarm.okAs("coder", "claim");
}

test("a git handoff is challenged once, then queued in the root, completing the current work", () => {
  const swarm = managed();
  const base = git(swarm.worktree("coder"), "rev-parse", "--short=10", "HEAD");
  const taskId = /^TASK_ID: (\d{8}T\d{12}Z-log-in)$/m.exec(coderHolds(swarm, "Log in").out)[1];
  const commit = swarm.commit("coder", "src/a,é.ts");
  const draft = "type: git_handoff\nto: cleaner\npriority: soon\ntask: other\ncommit: 1234567\n\nSome prose.\n";

  const challenge = swarm.draft("coder", draft);
  expect([challenge.code, challenge.out]).toEqual([0, expect.stringContaining("running the handoff command again")]);
  expect(challenge.out).toStartWith(`AUDIT_REQUIRED\nHANDOFF_NOT_QUEUED\nTASK_ID: ${taskId}\nCOMMIT: ${commit}\n\n`);
  expect(challenge.err).toMatch(/sent as 50.*line 7 on is not sent.*is HEAD.*sent as 'Log in'/s);
  const record = read(`${auditFolder(swarm, "coder")}/${sha256(taskId)}.edn`);
  expect(record).toStartWith(`{:candidate {:version 1, :sender "coder", :task-id "${taskId}", `);
  expect(record).toContain(`:draft-fingerprint "${sha256(draft)}"}, :created-at "`);
  expect(auditCount(swarm)).toBe(2);

  const sent = swarm.draft("coder", draft);
  expect(sent.out).toMatch(/^HANDOFF QUEUED: .*\nCOMPLETED: .*\nNO_TASK\n$/);
  const path = queuedPath(sent);
  expect(path).toStartWith(swarm.state("handoffs/outbox/50_"));
  expect(headersOf(path)).toMatchObject({
    task_id: taskId,
    task: "Log in",
    commit,
    artifacts: "src/a%2Cé.ts,work-1.txt",
    task_base_commit: base,
  });
  expect(read(path)).toEndWith(
    `\n\nmerge_and_process.sh coder ${commit}\n\nThis role's current tree is the structure. Replay the inbound work onto that shape.\n`,
  );
  expect([readdirSync(swarm.state("handoffs/audit_pending")), auditCount(swarm)]).toEqual([[".lock"], 2]);
  swarm.deliver();
  expect([swarm.cards(), swarm.files("coder", "sent").length, swarm.faults()]).toEqual([
    { "Log in": "cleaner" },
    1,
    [],
  ]);
});

test("a new commit, a note or a refused draft in between means a new audit", () => {
  const swarm = managed();
  swarm.commit("lead");
  const submit = () => swarm.okAs("lead", "submit", "--to", "coder", "--task", "x").out;
  submit();
  for (const between of [
    () => swarm.commit("lead"),
    () => swarm.note("lead", "coder"),
    () => swarm.draft("lead", "type: nonsense"),
  ]) {
    between();
    expect(submit()).toStartWith("AUDIT_REQUIRED\n");
    expect(readdirSync(auditFolder(swarm, "lead"))).toHaveLength(1);
  }
  expect(submit()).toStartWith("HANDOFF QUEUED: ");
});

test("drafts must lie in tmp/, and a commit must change something, if only by deleting", () => {
  const swarm = managed();
  expect(
    swarm.as("lead", "submit", write(`${swarm.root}/draft`, "type: note\nto: coder\nmessage: hi\n")),
  ).toMatchObject({ code: 1, err: expect.stringContaining("./tmp/") });
  expect(headersOf(queuedPath(swarm.send("coder", "cleaner", "root"))).artifacts).toBe("README.md");
  git(swarm.root, "commit", "-q", "--allow-empty", "-m", "Nothing");
  expect(swarm.as("lead", "submit", "--to", "coder", "--task", "x")).toMatchObject({
    code: 1,
    err: expect.stringContaining("has no changed files"),
  });
  git(swarm.root, "rm", "-q", "README.md");
  git(swarm.root, "commit", "-qm", "Delete");
  expect(headersOf(queuedPath(swarm.send("lead", "coder", "x")))).not.toHaveProperty("artifacts");
});

test("the task must be the current one, on the board, not done, and built on its base; a refusal leaves no record", () => {
  const swarm = managed();
  swarm.commit("coder", "before-the-claim");
  coderHolds(swarm, "login");
  const refusal = (extra = "") => {
    const { code, err } = swarm.draft("coder", `type: git_handoff\nto: cleaner\ntask: login\n${extra}`);
    expect([code, existsSync(auditFolder(swarm, "coder"))]).toEqual([2, false]);
    return err;
  };
  expect(refusal("task_id: other\n")).toContain("does not match current in-process task_id");
  write(swarm.state("notify/reject-login"), "");
  expect(refusal()).toContain("is rejected and must be retried");
  swarm.ok("board", "done", "login");
  expect(refusal()).toContain("is done and cannot accept new handoffs");
  swarm.ok("board", "delete", "login");
  git(swarm.worktree("coder"), "reset", "-q", "--hard", "main");
  expect(refusal()).toMatch(/is not a current board task.*not a descendant of task base/s);
});

test("without current work, a card of that name or the lane's only card gives the task", () => {
  const swarm = managed();
  swarm.ok("board", "create", "mine", "coder", "--task-id", "id-1");
  swarm.ok("board", "create", "theirs", "lead", "--task-id", "id-2");
  expect(headersOf(swarm.handOff("coder", "cleaner", "theirs")).task_id).toBe("id-2");
  expect(headersOf(swarm.handOff("coder", "cleaner", "whatever"))).toMatchObject({ task_id: "id-1", task: "mine" });
});

test("reverse copies are non-forwarding, are never batched with other mail, and move no card", () => {
  const swarm = managed(["lead:batch", "coder", "cleaner", "tester"], { coder: "back-one", cleaner: "back-all" });
  coderHolds(swarm, "login");
  swarm.handOff("coder", "cleaner", "login");
  swarm.deliver();
  swarm.okAs("cleaner", "claim");
  swarm.commit("cleaner");
  const queued = [...swarm.send("cleaner", "tester", "login").out.matchAll(/QUEUED: (.*)/g)].map(([, path]) => path);
  expect(queued.map(headersOf).map((headers) => [headers.to, headers.priority, headers["non-forwarding"]])).toEqual([
    ["tester", "50", undefined],
    ["lead", "00", "true"],
    ["coder", "00", "true"],
  ]);
  expect(read(queued[1])).toEndWith(
    "The inbound tree is the structure. Replay this role's current task onto that shape.\n",
  );
  swarm.note("tester", "lead", "urgent", "00");
  swarm.deliver();
  expect(swarm.cards()).toEqual({ login: "tester" });
  expect(swarm.okAs("lead", "claim").out).toContain("COUNT: 2\n");
  expect(swarm.as("lead", "submit", "--to", "coder", "--task", "login")).toMatchObject({
    code: 1,
    err: expect.stringContaining("non-forwarding"),
  });
  const completed = swarmforge(["complete"], { cwd: swarm.root, env: { SWARMFORGE_PANE_STUB: "the pane" } });
  expect(completed.out).toEndWith("\nMAIL_WAITING\n");
  expect([swarm.files("lead", "inbox/in_process"), read(swarm.state("sessions/lead/pane.txt"))]).toEqual([
    [],
    "the pane",
  ]);
});

test("a forwarded batch carries all its cards, to the end", () => {
  const swarm = managed(["lead", "coder:batch", "cleaner", "tester"]);
  expect(coderHolds(swarm, "a", "b", "c").out).toContain("COUNT: 3\nTASK_NAME: a\n");
  swarm.ok("board", "create", "bystander", "tester");
  for (const [from, to, lane] of [
    ["coder", "cleaner", "cleaner"],
    ["cleaner", "tester", "tester"],
    ["tester", "lead", "done"],
  ]) {
    swarm.okAs(from, "claim");
    const headers = headersOf(swarm.handOff(from, to, "a"));
    expect([JSON.parse(headers.carries).length, headers["non-forwarding"]]).toEqual([
      2,
      from === "tester" ? "true" : undefined,
    ]);
    swarm.deliver();
    expect(swarm.cards()).toEqual({ a: lane, b: lane, c: lane, bystander: "tester" });
  }
  expect(swarm.ok("trace", "c", "--json").json.handoffs.map(({ recipient }) => recipient)).toEqual([
    "lead",
    "coder",
    "cleaner",
    "tester",
    "lead",
  ]);
});

test("the last role's handoff does not finish a task that it dropped", () => {
  const swarm = managed(["lead", "coder"]);
  coderHolds(swarm, "a", "b", "c");
  swarm.okAs("coder", "complete");
  swarm.okAs("coder", "claim");
  swarm.handOff("coder", "lead", "b");
  swarm.okAs("coder", "claim");
  swarm.deliver();
  expect(swarm.cards()).toEqual({ a: "coder", b: "done", c: "coder" });
});

test("upstream's handoff, which lists no tasks, finishes the whole batch that it came of", () => {
  const swarm = managed(["lead", "coder:batch"]);
  coderHolds(swarm, "a", "b");
  const headers = { from: "coder", to: "lead", type: "git_handoff", task: "a", commit: swarm.commit("coder") };
  handWritten(swarm.state("handoffs/outbox/x.handoff"), { ...headers, "non-forwarding": "true" });
  swarm.deliver();
  expect(swarm.cards()).toEqual({ a: "done", b: "done" });
});

test("a conflict stops the claim with nothing on stdout, and the claim resumes once it is resolved", () => {
  const swarm = managed();
  swarm.commit("coder", "same.txt", "the coder's");
  swarm.commit("lead", "same.txt", "the lead's");
  swarm.send("lead", "coder", "clash");
  swarm.deliver();
  for (const command of ["claim", "claim", "complete"]) {
    expect(swarm.as("coder", command)).toMatchObject({
      code: 1,
      out: "",
      err: expect.stringContaining("MERGE_CONFLICT: resolve"),
    });
  }
  expect(swarm.ok("status").out).toContain("coder has a merge conflict");
  const { task_base_commit } = headersOf(swarm.files("coder", "inbox/in_process")[0]);
  swarm.commit("coder", "same.txt", "both");
  expect(swarm.as("coder", "submit", "--to", "cleaner", "--task", "clash")).toMatchObject({
    code: 2,
    err: expect.stringContaining("First run: swarmforge claim"),
  });
  expect(swarm.okAs("coder", "claim").out).toContain("TASK_NAME: clash");
  expect(headersOf(swarm.handOff("coder", "cleaner", "clash")).task_base_commit).toBe(task_base_commit);
});

test("claims at the same moment merge once", async () => {
  const swarm = managed();
  swarm.commit("coder");
  swarm.handOff("lead", "coder", "x");
  swarm.deliver();
  const results = await Promise.all([1, 2, 3, 4].map(() => swarm.start("coder", "claim").done));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(git(swarm.worktree("coder"), "rev-list", "--merges", "--count", "HEAD")).toBe("1");
});

test("a handoff for an unknown card fails before any copy, and a repeated one moves no card back", () => {
  const swarm = managed();
  coderHolds(swarm, "login");
  const first = swarm.files("lead", "sent").find((path) => path.includes("from_lead"));
  swarm.handOff("coder", "cleaner", "login");
  swarm.deliver();
  write(first.replace("/sent/", "/outbox/"), read(first));
  edit(first, "Re-read", "Pruned");
  handWritten(`${swarm.folder("lead", "outbox")}/x.handoff`, {
    from: "lead",
    to: "tester",
    type: "git_handoff",
    task: "nothing",
  });
  swarm.deliver();
  expect([swarm.cards(), swarm.files("tester", "inbox")]).toEqual([{ login: "cleaner" }, []]);
  expect(read(`${swarm.files("lead", "failed")[0]}.error`)).toStartWith("Unknown task name: nothing");
});

test("a card that is sent back to the last role is not finished by another handoff in the same burst", () => {
  const swarm = managed(["lead", "coder"]);
  coderHolds(swarm, "x", "y");
  swarm.okAs("coder", "complete");
  swarm.okAs("coder", "claim");
  swarm.handOff("lead", "coder", "x");
  swarm.handOff("coder", "lead", "y");
  swarm.deliver();
  expect(swarm.cards()).toEqual({ x: "coder", y: "done" });
});
