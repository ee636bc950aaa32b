import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { adviceForTools } from "../../src/mcp/advice.ts";
import { mcpIn } from "../support/mcp.ts";
import { ENV, PROGRAM } from "../support/program.ts";
import { onCleanUp, scratchFolder, until, write } from "../support/scratch.ts";
import { headersOf, linesOf, makeSwarm, withTasksAt } from "../support/swarm.ts";

const isUnseen = (swarm, role) =>
  existsSync(swarm.folder(role, "inbox/marks")) &&
  readdirSync(swarm.folder(role, "inbox/marks")).some((name) => name.endsWith(".unseen"));

function withNotes(...messages) {
  const swarm = makeSwarm();
  for (const message of messages) swarm.note("lead", "coder", message);
  swarm.deliver();
  return swarm;
}

// From its revision of 2026-07-28 the protocol has no handshake.
const PROTOCOLS = { "2025-11-25": "legacy", "2026-07-28": { pin: "2026-07-28" } };

test.each([
  ["basic", "2026-07-28"],
  ["managed", "2025-11-25"],
])("an agent takes a task through its calls alone (%s, %s)", async (profile, revision) => {
  const swarm = withTasksAt("coder", ["it's a task"], undefined, { profile });
  const { client, call } = await mcpIn(swarm.root, { flags: ["--role", "coder"], protocol: PROTOCOLS[revision] });
  expect(client.getNegotiatedProtocolVersion()).toBe(revision);
  const { tools } = await client.listTools();
  expect(tools.map(({ name, annotations }) => name + (annotations.readOnlyHint ? "?" : ""))).toEqual([
    "claim",
    "merge",
    "submit",
    "return",
    "complete",
    "status?",
  ]);
  const { text, json } = await call("claim");
  expect(linesOf(text, "THEN")[0]).toBe(`call the submit tool with {"to":"qa","task":"it's a task"}`);
  const { notices, ...ofCommand } = swarm.okAs("coder", "claim", "--json").json;
  expect([json, notices.length]).toMatchObject([{ ...ofCommand, resumed: false, text }, 1]);
  for (const step of json.first_calls)
    expect((await call(step.tool, step.arguments)).text).toStartWith("MERGED: planner");
  const commit = swarm.commit("coder");
  for (const step of json.then_calls) {
    const result = await call(step.tool, step.arguments);
    if (result.json.status === "AUDIT_REQUIRED") {
      expect(result.text).toContain("calling the submit tool again");
      await call(step.tool, step.arguments);
    }
  }
  swarm.deliver();
  expect([headersOf(swarm.files("qa", "inbox/new")[0]).commit, swarm.files("coder", "inbox/in_process")]).toEqual([
    commit,
    [],
  ]);

  const qa = await mcpIn(swarm.worktree("qa"));
  await qa.call("claim");
  expect((await qa.call("return", { message: "Run swarmforge claim twice.", to: null })).json.status).toBe(
    "HANDOFF_QUEUED",
  );
  swarm.deliver();
  expect((await call("claim")).text).toMatch(/^RETURNED: .*^Run swarmforge claim twice\.$/ms);
  const status = await call("status");
  expect([status.text, status.json.tasks[0].state]).toEqual([expect.stringContaining("Tasks: 1 working"), "working"]);
});

test("a refusal is a tool error, whose advice names tools", async () => {
  const swarm = withTasksAt("coder", ["a"]);
  const { call } = await mcpIn(swarm.worktree("coder"));
  const refusal = async (...args) => {
    const { isError, text, json } = await call(...args);
    expect([isError, json.error.message]).toEqual([true, text]);
    return text;
  };
  expect(await refusal("complete")).toMatch(/^NO_CURRENT_TASK\n.*Mail is waiting; call the claim tool$/);
  await call("claim");
  swarm.commit("coder");
  expect(await refusal("submit", { to: "qa", task: "a" })).toMatch(
    /after calling the merge tool with \{"sender":"planner","commit":"\w{10}"\}/,
  );
  expect(await refusal("submit", { to: "qa" })).toBe(
    "Add the argument 'task' NAME to hand off a commit, or the argument 'message' TEXT to send a note.",
  );
  expect(await refusal("submit", { to: "q", message: "x" })).toContain("Unknown recipient role 'q'");
  expect(await refusal("submit", { too: "qa", message: 1 })).toMatch(/"too".*The arguments of submit: to, task/s);
  expect(await refusal("approve")).toContain("There is no tool 'approve'");
  expect(swarm.files("coder", "outbox")).toEqual([]);
  expect((await (await mcpIn(scratchFolder())).call("claim")).json.error.code).toBe("no-root");
});

test.each([
  ["First run: swarmforge claim", "First call the claim tool"],
  [
    "Run swarmforge claim, or add --task with one of: a.",
    "Call the claim tool, or add the argument 'task' with one of: a.",
  ],
  [
    "run this before any other work: swarmforge submit --to qa --task 'a b'",
    `call this before any other work: the submit tool with {"to":"qa","task":"a b"}`,
  ],
  [
    "Commit, or run git merge --abort. Then run this command again.",
    "Commit, or run git merge --abort. Then call this tool again.",
  ],
  ["To start one: swarmforge daemon --detach", "To start one: swarmforge daemon --detach"],
  ["Run: swarmforge status --all", "Run: swarmforge status --all"],
])("advice for tools: %s", (given, wanted) => expect(adviceForTools(given)).toBe(wanted));

test.each(Object.keys(PROTOCOLS))(
  "a waiting claim holds up no call, and once cancelled claims nothing (%s)",
  async (revision) => {
    const swarm = makeSwarm();
    await swarm.daemon();
    const { call } = await mcpIn(swarm.worktree("coder"), { protocol: PROTOCOLS[revision] });
    const cancelling = new AbortController();
    const cancelled = call("claim", { wait: true }, { signal: cancelling.signal }).catch(() => "cancelled");
    await until(async () => (await call("status")).json.roles[1].in_claim);
    cancelling.abort();
    await until(async () => !(await call("status")).json.roles[1].in_claim);
    swarm.note("lead", "coder", "first");
    await until(() => swarm.log().includes("delivered"));
    expect([await cancelled, swarm.files("coder", "inbox/new").length]).toEqual(["cancelled", 1]);
    await call("claim");
    await call("complete");

    expect((await call("claim", { wait: true, timeout: 0.01 })).text).toBe("NO_TASK\n");
    const waiting = [1, 2].map(() => call("claim", { wait: true }));
    for (const message of ["second", "third"]) await call("submit", { to: "coder", message, priority: 5 });
    expect((await Promise.all(waiting)).map(({ json }) => json.items[0].headers.message)).toEqual(["second", "second"]);
  },
);

/** A server whose input is written by hand, and whose output is read only when a test asks. */
function rawServer(swarm) {
  const child = Bun.spawn([...PROGRAM, "mcp"], { cwd: swarm.worktree("coder"), env: ENV, stdin: "pipe" });
  onCleanUp(() => child.kill("SIGKILL"));
  const lines = (async function* () {
    let rest = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const parts = (rest + text).split("\n");
      rest = parts.pop();
      yield* parts.map((line) => JSON.parse(line).result?.structuredContent);
    }
  })();
  const send = (...messages) => {
    child.stdin.write(messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""));
    child.stdin.flush();
  };
  return { child, send, next: async () => (await lines.next()).value };
}

const calling = (id, name) => ({ id, method: "tools/call", params: { name } });
const cancelling = (requestId, reason) => ({ method: "notifications/cancelled", params: { requestId, reason } });

test("calls that overlap complete nothing that their caller had not seen", async () => {
  const swarm = withNotes("a", "b", "c");
  const { send, next } = rawServer(swarm);
  const shown = async () => (await next()).items[0].headers.message;
  send(calling(1, "claim"), calling(2, "complete"));
  expect([await shown(), await shown()]).toEqual(["a", "a"]);
  send(calling(3, "complete"), calling(4, "complete"), calling(5, "complete"));
  expect([await shown(), await shown(), await shown(), swarm.files("coder", "inbox/completed").length]).toEqual([
    "b",
    "b",
    "b",
    1,
  ]);
  send(calling(6, "complete"));
  expect(await shown()).toBe("c");
});

test("work stays unseen if its call is cancelled before its reply, or times out as that is written", async () => {
  const swarm = withNotes("a");
  const { child, send, next } = rawServer(swarm);
  send(calling(1, "claim"), cancelling(1), calling(2, "status"));
  await next();
  expect(swarm.files("coder", "inbox/new").length + Number(isUnseen(swarm, "coder"))).toBe(1);
  send(calling(3, "claim"));
  await next();
  await until(() => !isUnseen(swarm, "coder"));
  send(cancelling(3, "Request timed out"), calling(4, "complete"));
  expect(await next()).toMatchObject({ status: "TASK", notices: [expect.stringContaining("Nothing was completed")] });
  child.stdin.write("not JSON\n");
  send(cancelling(4, "The operation was aborted."), calling(5, "complete"));
  expect((await next()).completed).toHaveLength(1);
  child.stdin.end();
  expect(await child.exited).toBe(0);
});

test("work stays unseen while its reply is only partly written, and if its reader goes", async () => {
  const swarm = makeSwarm();
  swarm.ok("submit", "--to", "coder", "--message-file", write(`${scratchFolder()}/long`, "word ".repeat(200_000)));
  swarm.deliver();
  const [pipe, request] = [`${scratchFolder()}/pipe`, JSON.stringify({ jsonrpc: "2.0", ...calling(1, "claim") })];
  const script = 'mkfifo "$0" "$0.never"; exec 4<&0; "$@" <&4 >"$0" & exec 3<"$0"; head -c 1 <&3; read _ <"$0.never"';
  const reader = Bun.spawn(["sh", "-c", script, pipe, ...PROGRAM, "mcp"], {
    cwd: swarm.worktree("coder"),
    env: ENV,
    stdin: "pipe",
    stderr: "pipe",
  });
  onCleanUp(() => reader.kill("SIGKILL"));
  reader.stdin.write(`${request}\n`);
  await reader.stdout.getReader().read();
  const isInClaim = () => swarm.ok("status", "--json").json.roles[1].in_claim;
  expect([isUnseen(swarm, "coder"), isInClaim()]).toEqual([true, true]);
  reader.kill("SIGKILL");
  await until(() => !isInClaim());
  expect([await reader.stderr.text(), isUnseen(swarm, "coder")]).toEqual(["", true]);
});
