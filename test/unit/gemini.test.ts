import { expect, test } from "bun:test";
import { CONVERSATION } from "../../src/agents/adapter.ts";
import { adapterRunning } from "../../src/agents/adapters.ts";
import { gemini } from "../../src/agents/gemini/adapter.ts";
import { Desk } from "../../src/store/desk.ts";
import { read, scratchFolder, write } from "../support/scratch.ts";
import { screenFrom } from "../support/screens.ts";

const RULE = "─".repeat(30);
const EMPTY = " > ▮  Type your message or @somewhere";
const composer = (input, status = "") => `\n${status}\n${RULE}\n a mode\n\n${input}\n\n folder   branch\n`;
const box = (...rows) => [`╭${RULE}╮`, ...rows.map((row) => `│ ${row} │`), `╰${RULE}╯`].join("\n");
const MENU = box("Shall I?", "● 1. Do", "  2. Do not");
const FAILED = " > Go\n✕ [API Error: no more today]\n  Try later\nℹ A notice";

test.each([
  ["its empty prompt", composer(EMPTY), "idle", ""],
  ["YOLO mode", composer(EMPTY.replace(">", "*")), "idle", ""],
  ["vim's normal mode", composer(" > ▮  Press 'i' for INSERT mode"), "idle", ""],
  ["a dialog that is over", MENU + composer(EMPTY), "idle", ""],
  ["a failure that is over", `${FAILED}\n > Again\nℹ Cancelled${composer(EMPTY)}`, "idle", ""],
  ["an answer that quotes it", `✦ Said:\n  ✕ [API Error]\n  (esc to cancel, 2s)${composer(EMPTY)}`, "idle", ""],
  ["a draft", composer(" > half a▮"), "idle", "half a"],
  ["a draft behind the cursor", composer(" > ▮one\n\n   two"), "idle", "one\n\ntwo"],
  ["a draft below an empty line", composer(" > ▮\n   two"), "idle", "\ntwo"],
  ["a draft of spaces", composer(" >   ▮"), "idle", " "],
  ["a draft in the placeholder's words", composer(" > ▮Type your message or @"), "idle", "Type your message or @"],
  ["a draft over vim's footer", " > one\n   two▮\n\n          folder\n [NORMAL] here", "idle", "one\ntwo"],
  ["shell mode", composer(" ! ▮  A command"), "idle", undefined],
  ["a search", composer(" (r:) ▮"), "idle", undefined],
  ["the slash menu", composer(" > /mo▮\n\n model  Choose one"), "idle", undefined],
  ["a spinner", composer(EMPTY, " ⠙ Trying again"), "busy", ""],
  ["a timer without a spinner", composer(EMPTY, "  Pondering (esc to cancel, 3s)"), "busy", ""],
  ["a failure", FAILED + composer(EMPTY), "limited", ""],
  ["a menu", ` > Go\n\n${MENU}\n`, "asking", undefined],
  ["a dialog without rows", `${box("Any key goes on")}\n`, "asking", undefined],
  ["a dialog with an input", `${box(" > ▮")}\n`, "asking", undefined],
  ["a past message", " > Hello\n\n▮", "unknown", undefined],
  ["a prompt without the cursor", composer(EMPTY.replace("▮", "")), "unknown", undefined],
  ["nothing yet", "\n\n", "starting", undefined],
])("it reads %s", (_, text, state, input) => {
  const sight = gemini.read(screenFrom(text));
  expect([sight.state, sight.input]).toEqual([state, input]);
});

test.each([
  ["nothing", "", true],
  ["what was printed before it, and a notice", "That id is in use.\n\n⚠  A notice that\n   wraps\n", true],
  ["its banner", " ▝▜▄     Gemini CLI v9.9\n", false],
  ["a conversation", " > Go\n", false],
  ["the end of a long answer", "  and so on\n", false],
  ["the end of a tool's box", `│ output │\n╰${RULE}╯\n`, false],
])("it tells whether it may be loading, with %s above its input", (_, above, mayBeLoading) => {
  expect(gemini.read(screenFrom(above + composer(EMPTY)))).toEqual({ state: "idle", input: "", mayBeLoading });
});

test.each([
  ["✦  At work", "Something else", "busy"],
  ["✋  Your turn", "Something else", "asking"],
  ["✋  Your turn", composer(EMPTY), "idle"],
  ["✦  At work", MENU, "asking"],
  ["◇  At rest", MENU, "asking"],
  ["◇  At rest", "Something else", "unknown"],
])("the title %s counts unless the screen says more", (title, text, state) => {
  expect(gemini.read(screenFrom(text, { title })).state).toBe(state);
});

test("it is told by its process", () => {
  for (const words of [
    ["node", "--max-old-space-size=1", "/opt/homebrew/bin/gemini"],
    ["node", "/lib/node_modules/@google/gemini-cli/dist/index.js"],
    ["gemini"],
  ])
    expect(adapterRunning(words)).toBe(gemini);
  expect(adapterRunning(["node", "/src/gemini/server.js"])).toBeUndefined();
});

/** A worker in the root, with stand-ins for Gemini and the hook. The first notes its words, and knows the session `old`. */
function setUp({ args = [], name = `it's "a" (b)+ root` } = {}) {
  const home = scratchFolder();
  const root = `${home}/${name}`;
  const desk = new Desk(`${root}/.git/desk`);
  const noting = `printf '%s\\0' "$@" >>"$HOME/calls"; printf '\\1' >>"$HOME/calls"`;
  write(`${home}/bin/gemini`, `#!/bin/sh\n${noting}\n[ "$1 $2" != "--session-id old" ] || exit 42\nexit 7\n`, 0o755);
  const env = {
    HOME: home,
    PATH: `${home}/bin:/usr/bin:/bin`,
    GEMINI_API_KEY: "a-secret",
    GEMINI_CLI_SYSTEM_SETTINGS_PATH: `${home}/system/settings.json`,
  };
  const launch = () =>
    gemini.launch({
      root,
      worker: { worktree: root },
      args,
      prompt: "You're $coder.\n",
      desk,
      hookCommand: () => ["sh", "-c", "grep -o old || echo new"],
      allowedCommands: [["git", "diff"]],
      protectedPaths: [`${root}/.git/hooks`, `${root}/.swarmforge/config.json`, "/elsewhere/src"],
      env,
    });
  const run = (conversation) => {
    const { files, command, resume } = launch();
    for (const [file, text] of Object.entries(files)) write(desk.path(file), text);
    write(`${home}/calls`, "");
    const words = conversation ? resume.map((word) => (word === CONVERSATION ? conversation : word)) : command;
    const { exitCode } = Bun.spawnSync(words, { env });
    const calls = read(`${home}/calls`).split("\x01").slice(0, -1);
    return { exitCode, calls: calls.map((call) => call.split("\0").slice(0, -1)) };
  };
  const policies = () => run().calls[0].flatMap((word) => /^--policy=(.*)/.exec(word)?.[1] ?? []);
  return { home, root, desk, launch, run, policies };
}

test("it starts with the prompt, and continues a session that exists", () => {
  const { desk, launch, run } = setUp({ args: ["-m", "a b"] });
  const flags = ["--policy=~/.gemini/policies", `--policy=${desk.path("policy.toml")}`, "-m", "a b"];
  const first = "--prompt-interactive=You're $coder.\n";
  expect(run()).toEqual({ exitCode: 7, calls: [["--session-id", "new", first, ...flags]] });
  expect(run("old").calls.at(-1)).toEqual(["--resume", "old", ...flags]);
  expect(JSON.stringify(launch())).not.toContain("a-secret");
});

test("the conf may choose the session", () => {
  expect(setUp({ args: ["--resume", "3"] }).run().calls).toEqual([expect.not.arrayContaining(["--session-id"])]);
});

test("the policies that settings name still apply, and the project's once it is trusted", () => {
  const { home, root, desk, policies, launch } = setUp();
  write(`${home}/system/settings.json`, '{"policyPaths": ["/admin"]}');
  write(`${home}/.gemini/settings.json`, '{ // mine\n"policyPaths": ["$HOME//mine"] /* only */ }');
  write(`${root}/.gemini/settings.json`, '{"policyPaths": ["rules"]}');
  const ours = desk.path("policy.toml");
  expect(policies()).toEqual(["~//mine", "/admin", ours]);
  write(`${home}/.gemini/trustedFolders.json`, JSON.stringify({ [home]: "TRUST_FOLDER" }));
  expect(policies()).toEqual(["~//mine", "rules", "/admin", ours]);
  write(`${home}/.gemini/trustedFolders.json`, JSON.stringify({ [home]: "TRUST_FOLDER", [root]: "DO_NOT_TRUST" }));
  expect(policies()).not.toContain("rules");
  write(`${home}/.gemini/settings.json`, '{"policyPaths": ["$RULES/mine"]}');
  expect(launch).toThrow("without a comma or a variable");
});

test("the conf's policy stands in for the user's, and no comma splits ours", () => {
  expect(setUp({ args: ["--policy=x"], name: "a,b" }).policies()).toEqual([".git/desk/policy.toml", "x"]);
});

/** The decision of the highest rule whose pattern matches, as the policy engine's documentation has it. */
function decision({ files }, tool, key, value) {
  const { rule: rules } = Bun.TOML.parse(files["policy.toml"]);
  const matches = ({ toolName, commandPrefix, commandRegex, argsPattern }) => {
    if (![toolName].flat().includes(tool)) return false;
    if (commandPrefix) return commandPrefix.some((prefix) => `${value} `.startsWith(`${prefix} `));
    const pattern = argsPattern ?? `\\x00"command":"(?:${commandRegex})`;
    const regex = new RegExp(pattern.replace("(?i)", ""), pattern.startsWith("(?i)") ? "i" : "");
    return regex.test(`{\0"${key}":${JSON.stringify(value)}\0}`);
  };
  return rules.toSorted((a, b) => b.priority - a.priority).find(matches)?.decision;
}

test("it may edit its worktree, but for what runs outside", () => {
  const { root, launch } = setUp();
  const decide = (path) => decision(launch(), "replace", "file_path", path);
  for (const path of ["src/a.ts", ".gitignore", ".github/ci.yml"])
    expect([path, decide(path), decide(`${root}/${path}`)]).toEqual([path, "allow", "allow"]);
  for (const path of [".swarmforge/config.json", "./.GIT/hooks/x", ".gemini/settings.json", "a/../../b", "%2egit/x"])
    expect([path, decide(path), decide(`${root}/${path}`)]).toEqual([path, "ask_user", "ask_user"]);
  expect(decide(`${root}-other/a.ts`)).toBeUndefined();
  expect(decision(setUp({ args: ["--approval-mode=default"] }).launch(), "replace", "file_path", "a")).toBeUndefined();
});

test("it may run the allowed commands, unless they write a file", () => {
  const launched = setUp().launch();
  const commands = ["git diff --cached", "git diff --output=x", 'git diff --o"ut"put x', "git push"];
  const decisions = commands.map((command) => decision(launched, "run_shell_command", "command", command));
  expect(decisions).toEqual(["allow", "ask_user", "ask_user", undefined]);
});

test("the session hook names a conversation, or keeps the one that it is given", async () => {
  const desk = new Desk(scratchFolder());
  const { stdout } = await gemini.hook("session", desk, () => ({ session_id: "" }));
  expect([stdout, desk.report().conversation]).toEqual([expect.stringMatching(/^[\da-f-]{36}$/), stdout]);
  expect(await gemini.hook("session", desk, () => ({ session_id: "old" }))).toEqual({ stdout: "old" });
  expect(desk.report().conversation).toBe("old");
  await expect(gemini.hook("other", desk, () => ({}))).rejects.toThrow("no hook");
});

test("the stop hook passes a posted wake on once, and waits for none", async () => {
  const desk = new Desk(scratchFolder());
  const stop = async () => JSON.parse((await gemini.hook("stop", desk, () => ({ session_id: "s" }))).stdout);
  desk.postWake({ text: "Mail", witness: desk.folder, isForNow: false });
  expect([await stop(), desk.report().state]).toEqual([{ decision: "deny", reason: "Mail" }, "busy"]);
  expect([await stop(), desk.report()]).toEqual([{}, expect.objectContaining({ state: "idle", conversation: "s" })]);
});
