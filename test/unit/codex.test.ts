import { expect, test } from "bun:test";
import { parse } from "deno-std/toml/parse.js";
import { CONVERSATION } from "../../src/agents/adapter.ts";
import { adapterRunning } from "../../src/agents/adapters.ts";
import { codex } from "../../src/agents/codex/adapter.ts";
import { runBridge } from "../../src/agents/codex/bridge.ts";
import { Desk } from "../../src/store/desk.ts";
import { onCleanUp, read, scratchFolder, until, write } from "../support/scratch.ts";
import { screenFrom } from "../support/screens.ts";

const RULE = "─".repeat(60);
const EMPTY = "› ▮«Say something»";
const framed = (above, input = EMPTY, footer = "  a model · /a/folder", title = "") =>
  screenFrom(`${above}\n${RULE}\n${input}\n${RULE}\n${footer}\n`, { title });

test.each([
  ["an empty input", framed("• Hello"), { state: "idle", input: "" }],
  ["a draft of two lines", framed("", "› one\n  two▮"), { state: "idle", input: "one\ntwo" }],
  ["a draft of spaces", framed("", "›   ▮"), { state: "idle" }],
  ["shell mode", framed("", "! ▮"), { state: "idle" }],
  ["a menu of commands", framed("  /model  pick one", "› /mo▮"), { state: "idle" }],
  ["a search of its history", framed("", "› «Say something»", "  search: ▮"), { state: "unknown" }],
  ["an input with no session yet", framed("", EMPTY, "  ? for shortcuts"), { state: "starting" }],
  ["a lost server", framed("", EMPTY, "  a model\n  ^c quit"), { state: "unknown" }],
  ["a turn, by its footer", framed("• Once", EMPTY, "  esc to interrupt"), { state: "busy", input: "" }],
  ["a turn, by its last line", framed("• Thinking (1m 3s • esc to interrupt)"), { state: "busy", input: "" }],
  ["a turn, by its title", framed("• Once", "› half▮", "  a model", "⠹ project"), { state: "busy", input: "half" }],
  ["a limit", framed("■ You are over your usage limit. Come\nback later."), { state: "limited", input: "" }],
  ["a failure that is over", framed("■ unexpected status 500\n› again\n• Done"), { state: "idle", input: "" }],
  ["an interrupted turn", framed("■ Conversation interrupted"), { state: "idle", input: "" }],
  ["talk of a limit", framed("• The usage limit is high\n  ■ quota"), { state: "idle", input: "" }],
  ["an old dialog", framed("› 1. Yes\n  2. No\n  enter confirm"), { state: "idle", input: "" }],
  ["a dialog", screenFrom("  Go on?\n› 1. Yes\n  2. No\n\n  enter select · esc back\n"), { state: "asking" }],
  ["a dialog between rules", framed("Which?", "› 1. Staging", "  enter to submit"), { state: "asking" }],
  ["a question, by its title", framed("", EMPTY, "  a model", "[ ! ] Action Required | x"), { state: "asking" }],
  ["nothing yet", screenFrom("▮"), { state: "unknown" }],
])("Codex's screen: %s", (_, screen, sight) => {
  expect(codex.read(screen)).toEqual(sight);
});

test.each([
  ["codex resume x", "codex"],
  ["node /usr/lib/node_modules/@openai/codex/bin/codex.js", "codex"],
  ["/opt/homebrew/Caskroom/codex/1.0/codex-aarch64-apple-darwin", "codex"],
  ["codex-linux-sandbox -- ls", undefined],
  ["vim codex", undefined],
])("the process %s is %s", (line, name) => {
  expect(adapterRunning(line.split(" "))?.name).toBe(name);
});

const PROMPT = 'You are the "coder".\nIt\'s $HOME\\work.';

/** Runs the launch against a stand-in for Codex that records its arguments, and gives the server's and the TUI's. */
async function launched({ args = [], config = "", conversation, isTrusted = true, hasServer = true } = {}) {
  const folder = scratchFolder();
  const [root, desk] = [`${folder}/it's a "project"`, new Desk(`${folder}/desk`)];
  write(`${root}/README.md`, "");
  write(`${folder}/.codex/config.toml`, config);
  const listen = `process.chdir(${JSON.stringify(desk.folder)}); require("net").createServer().listen("server.sock"); setTimeout(process.exit, 2000)`;
  write(`${folder}/listen.js`, hasServer ? listen : "");
  const standIn = `#!/bin/sh
[ "$1" = app-server ] && kind=server || kind=tui
printf '%s\\0' "$@" >"$HOME/$kind"
[ $kind = tui ] || exec "${process.execPath}" "$HOME/listen.js"
`;
  await Bun.$`chmod +x ${write(`${folder}/bin/codex`, standIn)}`;
  const env = { HOME: folder, PATH: `${folder}/bin:/usr/bin:/bin`, SECRET: "quince" };
  const launch = codex.launch({
    root,
    worker: { name: "coder", worktree: root },
    args,
    prompt: PROMPT,
    desk,
    hookCommand: () => [`${isTrusted}`],
    writableFolders: [`${root}/.git`],
    protectedPaths: [`${root}/.git/hooks`, `${root}/.swarmforge/config.json`, `${root}/.worktrees`],
    env,
  });
  expect(JSON.stringify(launch)).not.toContain("quince");
  for (const [name, text] of Object.entries(launch.files ?? {})) write(desk.path(name), text);
  const words = conversation
    ? launch.resume.map((word) => (word === CONVERSATION ? conversation : word))
    : launch.command;
  expect(await Bun.spawn(words, { env }).exited).toBe(0);
  const wordsOf = (kind) => read(`${folder}/${kind}`).split("\0").slice(0, -1);
  const [tui, server] = [wordsOf("tui"), launch.files && wordsOf("server")];
  const overrides = (server ?? tui).filter((_, index, all) => all[index - 1] === "-c");
  const { profile } = JSON.parse(launch.files?.["codex.json"] ?? "{}");
  const remote = ["--remote", `unix://${desk.path("server.sock")}`];
  return { root, tui, server, remote, profile, settings: parse(overrides.join("\n")) };
}

test("Codex is attached to a server of its own, which has the prompt and a narrow sandbox", async () => {
  const { root, tui, server, remote, profile, settings } = await launched();
  expect([tui, server.slice(0, 3), profile]).toEqual([remote, ["app-server", "--listen", remote[1]], "swarmforge"]);
  const filesystem = {
    [root]: "write",
    [`${root}/.git`]: "write",
    [`${root}/.git/hooks`]: "read",
    [`${root}/.swarmforge`]: "write",
    [`${root}/.swarmforge/config.json`]: "read",
  };
  expect(settings).toEqual({
    developer_instructions: PROMPT,
    allow_login_shell: false,
    default_permissions: "swarmforge",
    permissions: { swarmforge: { extends: ":workspace", filesystem } },
  });
});

test("Codex is left to ask about a folder that is not trusted", async () => {
  const { root, tui, remote } = await launched({ isTrusted: false });
  expect(tui).toEqual(["--cd", root, ...remote]);
});

test("the user's instructions and sandbox settings still apply in Codex", async () => {
  const config = `developer_instructions = "Be brief."
default_permissions = "mine"
[sandbox_workspace_write]
network_access = true
writable_roots = ["/cache"]`;
  const { root, tui, remote, settings } = await launched({ config, args: ["--add-dir=out", "-s", "workspace-write"] });
  expect([tui, settings.developer_instructions]).toEqual([remote, `Be brief.\n\n${PROMPT}`]);
  expect(settings.permissions.swarmforge).toMatchObject({
    extends: "mine",
    network: { enabled: true },
    filesystem: { "/cache": "write", [`${root}/out`]: "write" },
  });
});

test.each([
  [{ config: 'sandbox_mode = "danger-full-access"' }, "swarmforge"],
  [{ config: 'default_permissions = ":danger-full-access"' }, "swarmforge"],
  [{ args: ["--yolo"] }, undefined],
  [{ args: ["-sread-only"] }, undefined],
  [{ args: ["-c", 'default_permissions="mine"'] }, "mine"],
])("only the conf chooses another sandbox for Codex: %j", async (given, expected) => {
  const { tui, remote, profile, settings } = await launched(given);
  expect([tui, profile, settings.permissions?.swarmforge.extends]).toEqual([
    [...(given.args ?? []), ...remote],
    expected,
    expected === "swarmforge" ? ":workspace" : undefined,
  ]);
});

test("Codex resumes without the flags that it would refuse", async () => {
  const args = ["--yolo", "-m", "big", "-a", "never", "--enable", "x", "-c", "developer_instructions=Be brief."];
  const { tui, server, remote, settings } = await launched({ args, conversation: "id" });
  expect(tui).toEqual(["resume", "id", "-m", "big", "--enable", "x", ...remote]);
  expect([server.slice(-2), settings.developer_instructions]).toEqual([["--enable", "x"], `Be brief.\n\n${PROMPT}`]);
});

test.each([{ args: ["--profile", "work"] }, { args: ["-m", "big"], hasServer: false }])(
  "Codex runs by itself, in the same sandbox, where it cannot be attached: %j",
  async (given) => {
    const { tui } = await launched(given);
    expect([tui[0], tui.slice(-2)]).toEqual(["--no-daemon", given.args]);
    expect(tui).toContain('default_permissions="swarmforge"');
  },
);

/** A desk with a stand-in for Codex's server, which has the thread "one" and a subagent's. */
function served({ projects } = {}) {
  const desk = new Desk(scratchFolder());
  write(desk.path("codex.json"), JSON.stringify({ root: "/root", worktree: "/root/w", profile: "swarmforge" }));
  const stub = { desk, calls: [], lastItem: "agentMessage" };
  const answers = {
    "config/read": () => ({ config: { projects } }),
    "thread/loaded/list": () => ({ data: ["one", "sub"] }),
    "thread/read": ({ threadId: id }) => ({
      thread: { id, status: { type: "idle" }, preview: "", parentThreadId: id === "sub" ? "one" : null },
    }),
    // Long enough to arrive in pieces.
    "thread/items/list": () => ({ data: [{ item: { type: stub.lastItem, text: "é".repeat(200_000) } }] }),
    "thread/queue/add": () => ({ queuedSubmission: { id: "queued" } }),
  };
  stub.server = Bun.serve({
    unix: desk.path("server.sock"),
    fetch: (request, server) => void server.upgrade(request),
    websocket: {
      message(socket, text) {
        const { id, method, params } = JSON.parse(text);
        stub.send = (message) => socket.send(JSON.stringify(message));
        stub.calls.push([method, params]);
        if (id) stub.send({ id, result: answers[method]?.(params) ?? {} });
      },
    },
  });
  onCleanUp(() => void stub.server.stop(true));
  return stub;
}

async function bridged() {
  const stub = served();
  const { desk } = stub;
  stub.tui = Bun.spawn(["sleep", "60"]);
  const running = runBridge(desk, stub.tui.pid);
  onCleanUp(() => stub.server.stop(true) && running);
  await until(() => desk.isListening());
  stub.becomes = (status, state) => {
    stub.send({ method: "thread/status/changed", params: { threadId: "one", status } });
    return until(() => desk.report().state === state);
  };
  stub.post = (isForNow) => desk.postWake({ text: "Wake up", witness: write(desk.path("mail"), ""), isForNow });
  stub.called = (pattern) => stub.calls.filter(([method]) => pattern.test(method));
  return stub;
}

test.each([
  [{ "/root": { trust_level: "trusted" } }, 0],
  [{ "/root": { trust_level: "trusted" }, "/root/w": { trust_level: "untrusted" } }, 1],
  [null, 1],
])("Codex's trust in a worktree follows from %j", async (projects, exitCode) => {
  expect(await codex.hook("trusted", served({ projects }).desk)).toEqual({ exitCode });
});

test("the bridge sets the thread's sandbox, reports its state, and answers nothing", async () => {
  const { desk, becomes, called, send } = await bridged();
  expect(called(/settings/)).toEqual([["thread/settings/update", { threadId: "one", permissions: "swarmforge" }]]);
  expect(desk.report()).toEqual({ state: "idle", at: expect.any(Number) });
  await becomes({ type: "active", activeFlags: [] }, "busy");
  send({ id: 1, method: "item/commandExecution/requestApproval", params: { threadId: "one" } });
  await becomes({ type: "active", activeFlags: ["waitingOnApproval"] }, "asking");
  await becomes({ type: "systemError" }, "limited");
  await becomes({ type: "idle" }, "idle");
  expect([desk.report().conversation, called(/^undefined$/)]).toEqual(["one", []]);
});

test("the bridge starts a paused queue, and leaves at most one wake in it", async () => {
  const { called, post } = await bridged();
  for (const count of [1, 2]) {
    post(true);
    await until(() => called(/queue\/start/).length === count);
  }
  const queued = { threadId: "one", queuedSubmissionId: "queued" };
  const adding = ["thread/queue/add", expect.objectContaining({ input: [{ type: "text", text: "Wake up" }] })];
  const starting = ["thread/queue/start", queued];
  expect(called(/queue/)).toEqual([adding, starting, ["thread/queue/delete", queued], adding, starting]);
});

test("a wake for the end of a turn is not run behind the question about a plan", async () => {
  const stub = await bridged();
  const { desk, becomes, called, post } = stub;
  await becomes({ type: "active", activeFlags: [] }, "busy");
  post(false);
  stub.lastItem = "plan";
  await becomes({ type: "idle" }, "asking");
  expect([desk.postedWake().text, called(/queue/)]).toEqual(["Wake up", []]);
});

test("the bridge leaves waking to typing while it cannot tell which thread is shown", async () => {
  const { desk, send } = await bridged();
  send({ method: "thread/started", params: { thread: { id: "two" } } });
  await until(() => !desk.isListening());
  send({ method: "thread/closed", params: { threadId: "one" } });
  await until(() => desk.isListening());
});

test("the bridge ends a TUI whose server has gone", async () => {
  const { server, tui } = await bridged();
  server.stop(true);
  await tui.exited;
  expect(tui.signalCode).toBe("SIGTERM");
});
