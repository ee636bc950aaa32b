import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { adapterRunning } from "../../src/agents/adapters.ts";
import { copilot } from "../../src/agents/copilot/adapter.ts";
import { Desk } from "../../src/store/desk.ts";
import { exec, succeeded } from "../support/program.ts";
import { scratchFolder, write } from "../support/scratch.ts";
import { screenFrom } from "../support/screens.ts";

const RULE = "─".repeat(60);
const red = (text) => `\x1b[31m${text}\x1b[39m`;
const framed = (above, input, footer = " hints") => screenFrom(`${above}\n${RULE}\n${input}\n${RULE}\n${footer}\n`);
const EMPTY = { state: "idle", input: "" };

test.each([
  ["an empty input", framed(" ● Hello\n /folder", "❯ ▮"), EMPTY],
  ["a draft of two lines", framed("", "❯ one\n  two▮"), { state: "idle", input: "one\ntwo" }],
  ["shell mode", framed("", "! ▮"), { state: "idle" }],
  ["completions", framed("┃ ❯ /one", "❯ /o▮"), { state: "idle" }],
  ["vim's insert mode", framed("", "❯ ▮", " -- INSERT -- hints"), EMPTY],
  ["vim's normal mode", framed("", "❯ ▮", " -- NORMAL -- hints"), { state: "idle" }],
  ["a turn", framed("", "❯ ▮", " ◎ Reading the tests"), { state: "busy", input: "" }],
  ["a command left running", framed("", "❯ ▮", " ◎ Waiting for background work"), EMPTY],
  ["its start", framed("", "❯ ▮", " ○ Loading: things"), { state: "starting" }],
  ["a failed turn", framed(` ${red("✗")} No quota\n   left\n ~/folder`, "❯ ▮"), { state: "limited", input: "" }],
  ["a failure that is over", framed(` ${red("✗")} No quota\n ❯ again\n ● Done`, "❯ ▮"), EMPTY],
  ["a failed tool", framed(` ${red("✗")} Edit ${red("was refused")}`, "❯ ▮"), EMPTY],
  ["an old dialog", framed("│ ❯ 1. Yes\n│ enter to select\n ● Done", "❯ ▮"), EMPTY],
  ["a dialog", screenFrom("│ Go on?\n│ ❯ 1. Yes\n│   2. No\n"), { state: "asking" }],
  ["a question between rules", framed("", "❯ Staging\n  Live\nenter accept", ""), { state: "asking" }],
  ["nothing yet", screenFrom("▮"), { state: "unknown" }],
])("Copilot's screen: %s", (_, screen, sight) => {
  expect(copilot.read(screen)).toEqual(sight);
});

test("Copilot is told by its process, however it was installed", () => {
  const nameFor = (line) => adapterRunning(line.split(" "))?.name;
  for (const line of ["copilot --yolo", "node /usr/bin/copilot", "node /m/@github/copilot/npm-loader.js"])
    expect(nameFor(line)).toBe("copilot");
  for (const line of ["vim copilot", "node /m/@github/copilot-language-server/main.js"])
    expect(nameFor(line)).toBeUndefined();
});

function furnished({ args = [], name = "it's a project" } = {}) {
  const root = `${scratchFolder()}/${name}`;
  const desk = new Desk(`${root}/.git/desk`);
  const launch = copilot.launch({
    worker: { worktree: root },
    args,
    prompt: "Be a coder.",
    desk,
    hookCommand: (event) => ["swarmforge", "hook", event],
    allowedCommands: [
      ["swarmforge", "claim"],
      ["swarmforge", "submit"],
      ["git", "diff"],
    ],
    protectedPaths: [`${root}/.git/hooks`, desk.folder],
  });
  for (const [path, text] of Object.entries(launch.files)) write(desk.path(path), text);
  const call = async (event, payload) => JSON.parse((await copilot.hook(event, desk, () => payload))?.stdout ?? "{}");
  return { ...launch, root, desk, call, hooks: JSON.parse(launch.files["plugin/hooks.json"]).hooks };
}

test("Copilot may write in its worktree and run the agents' commands, and only the conf lifts the guard", () => {
  const { command, root, hooks } = furnished();
  const allowed = command.flatMap((word) => /^--allow-tool=(.*)/.exec(word)?.[1] ?? []);
  expect(allowed).toEqual(["shell(swarmforge)", "shell(git diff)", `write(${root}/**)`]);
  expect(hooks.preToolUse[0].bash).toBe("exec swarmforge hook tool");
  expect(Object.keys(furnished({ args: ["--yolo"] }).hooks)).toEqual(["userPromptSubmitted", "agentStop"]);
});

test("Copilot's instructions join the user's, or else are its first message", () => {
  const { command, desk, files } = furnished();
  const printing = [...command.slice(0, command.indexOf("copilot")), "printenv", "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"];
  const foldersWith = (env) => succeeded(exec(printing, { env })).out.trim();
  expect(foldersWith({})).toBe(desk.path("instructions"));
  expect(foldersWith({ COPILOT_CUSTOM_INSTRUCTIONS_DIRS: "/theirs" })).toBe(`/theirs,${desk.path("instructions")}`);
  expect(files["instructions/swarmforge.instructions.md"]).toBe("Be a coder.");
  for (const { command, resume } of [furnished({ name: "a,b" }), furnished({ args: ["--no-custom-instructions"] })])
    expect([command.slice(-2), resume.includes("Be a coder.")]).toEqual([["--interactive", "Be a coder."], false]);
});

test("Copilot resumes with the conf's arguments, less a name", () => {
  const { resume } = furnished({ args: ["--name", "x", "--model", "m"] });
  expect([resume.slice(-4, -1), resume.includes("--name")]).toEqual([["--model", "m", "--resume"], false]);
});

test.each([
  ["swarmforge claim --wait 2>&1", undefined],
  ['swarmforge submit --message "swarmforge down is next"', undefined],
  ["git add swarmforge && git diff swarmforge/roles", undefined],
  ["swarmforge task x", "ask"],
  ["swarmforge claim; 'swarmforge' down", "ask"],
  ["swarmforge claim-all", "ask"],
  ['git diff "$(swarmforge approve x)"', "ask"],
  ['git diff "--output=a file"', "ask"],
])("Copilot's guard on the command %s", async (command, decision) => {
  expect((await furnished().call("tool", { toolName: "bash", toolArgs: { command } })).permissionDecision).toBe(
    decision,
  );
});

test("Copilot's guard asks before a write to a protected path, however that is reached", async () => {
  const { root, desk, call } = furnished();
  symlinkSync(desk.folder, `${root}/link`);
  const decide = async (toolName, toolArgs) =>
    (await call("tool", { toolName, toolArgs, cwd: root })).permissionDecision;
  for (const path of [`${root}/.git/hooks/x`, "a/../.git/hooks/x", "link/new", ".github/hooks/x.json"]) {
    expect(await decide("create", { path })).toBe("ask");
    expect(await decide("edit", JSON.stringify({ path }))).toBe("ask");
    expect(await decide("apply_patch", `*** Update File: a\n*** Move to: ${path}\n`)).toBe("ask");
  }
  for (const path of ["src/a.ts", ".git/hooks.txt"]) expect(await decide("create", { path })).toBeUndefined();
});

test("Copilot's hooks report its turns, and pass on a wake at the end of one of its own", async () => {
  const { desk, call } = furnished();
  await call("prompt", { sessionId: "one" });
  desk.postWake({ text: "Wake up", witness: desk.folder, isForNow: false });
  expect(await call("stop", { sessionId: "child", parentAgentId: "one" })).toEqual({});
  expect(desk.report()).toMatchObject({ state: "busy", conversation: "one" });
  expect(await call("stop", { sessionId: "one", stop_hook_active: true })).toEqual({});
  expect(desk.report().state).toBe("idle");
  expect(await call("stop", { sessionId: "one" })).toEqual({ decision: "block", reason: "Wake up" });
  expect([desk.report().state, desk.postedWake()]).toEqual(["busy", undefined]);
  await expect(call("other", {})).rejects.toThrow("no hook");
});
