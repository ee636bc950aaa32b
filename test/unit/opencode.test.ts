import { expect, test } from "bun:test";
import { adapterRunning } from "../../src/agents/adapters.ts";
import { opencode } from "../../src/agents/opencode/adapter.ts";
import { Desk } from "../../src/store/desk.ts";
import { exec, PROGRAM, succeeded } from "../support/program.ts";
import { onCleanUp, scratchFolder, until, write } from "../support/scratch.ts";
import { screenFrom } from "../support/screens.ts";

const grey = (text) => `\x1b[90m${text}\x1b[39m`;
const edged = (...rows) => ["", ...rows, ""].map((row) => ` ┃  ${row}`).join("\n");
const SUMMARY = `    ▣  Code${grey(" · model")}`;
const framed = (above, rows, { mode = "Code · model", footer = "  hints" } = {}) =>
  screenFrom(`${above}\n${edged(...rows)}\n ┃  ${mode}\n ╹${"▀".repeat(40)}\n${footer}\n`);
const mini = (above, input, status = " CODE      ctrl+p cmd") => screenFrom(`${above}\n\n${input}\n\n${status}\n`);
const EMPTY = { state: "idle", input: "" };

test.each([
  ["an empty input", framed(`    Hello\n\n${SUMMARY}\n`, ["▮"]), EMPTY],
  ["a placeholder", framed("", ["▮Ask anything… such as this"]), EMPTY],
  ["a sidebar", framed("", [`▮${" ".repeat(45)}Files`]), EMPTY],
  ["a draft of two lines", framed("", ["one", "two▮"]), { state: "idle", input: "one\ntwo" }],
  ["a draft behind the cursor", framed("", ["▮half"]), { state: "idle", input: "half" }],
  ["a draft of spaces", framed("", ["  ▮"]), { state: "idle", input: " " }],
  ["shell mode", framed("", ["▮"], { mode: "Shell" }), { state: "idle" }],
  ["completions", framed(" ┃ /one   ┃", ["/o▮"]), { state: "idle" }],
  ["a turn", framed("", ["▮"], { footer: "  esc interrupt" }), { state: "busy", input: "" }],
  ["a retry", framed("", ["▮"], { footer: "  ■■⬝⬝ Too many" }), { state: "busy", input: "" }],
  ["a failed turn", framed(`${edged(grey("No quota"))}\n\n${SUMMARY}\n`, ["▮"]), { state: "limited", input: "" }],
  ["a command's output", framed(`${edged("$ cat log", grey("No quota"))}\n\n${SUMMARY}\n`, ["▮"]), EMPTY],
  ["a failure that is over", framed(`${edged(grey("No quota"))}\n\n    Done\n\n${SUMMARY}\n`, ["▮"]), EMPTY],
  ["old dialogs", framed(`${edged("Yes  No  enter confirm")}\n   Pick one      esc\n`, ["▮"]), EMPTY],
  ["a dialog", screenFrom(edged("May I?", "", "Yes  No  enter confirm")), { state: "asking" }],
  ["a dialog whose hints are cut off", screenFrom(edged("May I?", "", "Allow once  No  ent")), { state: "asking" }],
  ["a menu over the input", framed("     Pick one      esc\n     ▮\n", [""]), { state: "asking" }],
  ["an input without the cursor", framed("", [""]), { state: "unknown" }],
  ["no model", framed("", ["▮"], { mode: "Code · No provider selected" }), { state: "unknown" }],
  ["nothing yet", screenFrom("▮"), { state: "unknown" }],
  ["mini, empty", mini("▣ Code", "▮"), EMPTY],
  ["mini, a draft", mini("▣ Code", "half▮"), { state: "idle", input: "half" }],
  ["mini, a draft with blank lines", mini("▣ Code", "half\n\n▮"), { state: "idle" }],
  ["mini, shell mode", mini("▣ Code", "▮", " SHELL     esc normal"), { state: "idle" }],
  ["mini, a turn", mini("Hello", "▮", " CODE  esc interrupt"), { state: "busy" }],
  ["mini, a failed turn", mini(`No quota\n\n▣ Code\n\n${grey("No quota")}`, "▮"), { state: "limited", input: "" }],
  ["mini, a dialog", screenFrom("May I?\n\n Yes  No  enter confirm\n"), { state: "asking" }],
])("OpenCode's screen: %s", (_, screen, sight) => {
  expect(opencode.read(screen)).toEqual(sight);
});

test("OpenCode is told by its process, however it was installed", () => {
  const nameFor = (line) => adapterRunning(line.split(" "))?.name;
  for (const line of ["opencode -c", "node /usr/bin/opencode", "/m/bin/.opencode", "/m/bin/opencode.exe"])
    expect(nameFor(line)).toBe("opencode");
  for (const line of ["vim opencode", "/opencode/bin/other"]) expect(nameFor(line)).toBeUndefined();
});

function furnished(options = {}) {
  const desk = new Desk(`${scratchFolder()}/it's a desk`);
  const launch = opencode.launch({
    root: "/p",
    worker: { worktree: "/p/.worktrees/coder" },
    args: [],
    env: {},
    desk,
    hookCommand: (event) => [...PROGRAM, "hook", "opencode", event, desk.folder],
    allowedCommands: [
      ["swarmforge", "claim"],
      ["git", "status"],
    ],
    protectedPaths: ["/p/.git/hooks", "/p/.worktrees/coder/.git"],
    ...options,
  });
  for (const [name, text] of Object.entries(launch.files)) write(desk.path(name), text);
  return { ...launch, desk };
}

test("OpenCode's settings are named through variables that the user has left free", () => {
  const { command, resume, env, files, desk } = furnished({ args: ["--auto"] });
  expect([command, resume.slice(0, -1)]).toEqual([
    ["opencode", "--auto"],
    ["opencode", "--auto", "--session"],
  ]);
  expect(env).toEqual({ OPENCODE_CONFIG: desk.path("opencode.json"), OPENCODE_TUI_CONFIG: desk.path("tui.json") });
  expect(JSON.parse(files["opencode.json"]).instructions).toEqual([desk.path("prompt.md")]);
});

test("a user's own variables for OpenCode still apply, and stay off the disk", () => {
  const inline = JSON.stringify({ model: "secret", plugin: ["theirs"] });
  const env = { OPENCODE_CONFIG: "/secret.json", OPENCODE_TUI_CONFIG: "/secret", OPENCODE_CONFIG_CONTENT: inline };
  const launch = furnished({ env });
  expect([launch.env, JSON.stringify(launch).includes("secret")]).toEqual([{}, false]);
  const printing = [...launch.command.slice(0, -1), "printenv", "OPENCODE_CONFIG_CONTENT"];
  expect(JSON.parse(succeeded(exec(printing, { env })).out)).toMatchObject({
    model: "secret",
    plugin: ["theirs", expect.stringMatching(/^file:.*rules\.mjs$/)],
  });
  expect(() => furnished({ env: { ...env, OPENCODE_CONFIG_CONTENT: "{,}" } })).toThrow("not plain JSON");
});

const rulesOf = async (options) => (await import(furnished(options).desk.path("rules.mjs"))).Swarmforge();

/** What OpenCode documents: the last rule that matches decides, and with none it is allowed. */
async function deciding(permission) {
  const config = { permission };
  await (await rulesOf()).config(config);
  const matches = (pattern, text) =>
    new RegExp(
      `^${pattern
        .replace(/\./g, "\\.")
        .replace(/\*/g, ".*")
        .replace(/ \.\*$/, "( .*)?")}$`,
    ).test(text);
  const rules = Object.entries(config.permission).flatMap(([tool, rule]) =>
    Object.entries(typeof rule === "string" ? { "*": rule } : rule).map((entry) => [tool, ...entry]),
  );
  return (tool) => (text) => rules.findLast((rule) => matches(rule[0], tool) && matches(rule[1], text))?.[2] ?? "allow";
}

test("OpenCode asks about protected paths and the operator's commands, and nothing more", async () => {
  const decide = await deciding(undefined);
  const asked = (tool, texts) => texts.filter((text) => decide(tool)(text) === "ask");
  const commands = ["swarmforge task x", "A=b swarmforge down", "git status > ../../.git/hooks/x", "echo >.git"];
  const harmless = ["swarmforge claim", "ls swarmforge", "cat /p/.worktrees/coder/.gitignore", "rg -g !.git x"];
  expect(asked("bash", [...commands, ...harmless])).toEqual(commands);
  const files = ["../../.git/hooks/pre-commit", ".git", ".opencode/plugins/x.js"];
  expect(asked("edit", [...files, ".gitignore", "src/a.ts"])).toEqual(files);
});

test("our rules for OpenCode lift no denial of the user's, and replace none of their rules", async () => {
  const commands = ["swarmforge claim", "swarmforge down", "make", "git status"];
  const under = async (permission) => commands.map((await deciding(permission))("bash")).join(" ");
  expect(await under("ask")).toBe("allow ask ask allow");
  expect(await under({ bash: { "*": "ask", "git *": "deny" } })).toBe("allow ask ask deny");
  expect(await under({ bash: "deny" })).toBe("deny deny deny deny");
});

test("a redirect that OpenCode's rules would not see is refused, unless the conf says --auto", async () => {
  const run = async (command, args = []) =>
    (await rulesOf({ args }))["tool.execute.before"]({ tool: "bash" }, { args: { command } });
  const hidden = 'cd /p && git status > ".git/hooks/x"';
  await expect(run(hidden)).rejects.toThrow("by itself");
  const passed = [run(hidden, ["--auto"]), run("git status > /p/.git/hooks/x"), run("make && ls > .gitignore 2>&1")];
  expect(await Promise.all(passed)).toEqual([undefined, undefined, undefined]);
});

test("OpenCode's plugin reports on the session that is shown, and wakes no other", async () => {
  const { desk } = furnished();
  const [handlers, prompts, model] = [{}, [], { modelID: "m", variant: "high" }];
  const api = {
    route: { current: { name: "session", params: { sessionID: "one" } } },
    state: {
      session: {
        get: (id) => ({ id, parentID: id === "child" ? "one" : undefined }),
        messages: (sessionID) => [{ role: "user", sessionID, agent: "plan", model }],
        status: () => undefined,
      },
    },
    client: { session: { promptAsync: async (prompt) => prompts.push(prompt) } },
    event: { on: (name, handler) => Object.assign(handlers, { [name]: (properties) => handler({ properties }) }) },
    lifecycle: { onDispose: onCleanUp },
  };
  await (await import(desk.path("wake.mjs"))).default.tui(api);
  const reported = (state, id) => until(() => desk.report()?.state === state && desk.report().conversation === id);
  await reported("idle", "one");
  for (const [name, state] of [
    ["APIError", "limited"],
    ["MessageAbortedError", "idle"],
  ]) {
    handlers["session.status"]({ sessionID: "one", status: { type: "busy" } });
    handlers["session.status"]({ sessionID: "child", status: { type: "idle" } });
    await reported("busy", "one");
    handlers["session.error"]({ sessionID: "one", error: { name } });
    handlers["session.status"]({ sessionID: "one", status: { type: "idle" } });
    await reported(state, "one");
  }

  for (const away of [{ name: "home" }, { name: "session", params: { sessionID: "child" } }]) {
    await until(() => desk.isListening());
    api.route.current = away;
    await until(() => !desk.isListening());
    api.route.current = { name: "session", params: { sessionID: "two" } };
  }
  await reported("idle", "two");
  desk.postWake({ text: "Wake up", witness: desk.folder, isForNow: true });
  await until(() => prompts.length > 0);
  const parts = [{ type: "text", text: "Wake up" }];
  expect(prompts).toEqual([{ sessionID: "two", agent: "plan", model, variant: "high", parts }]);
});
