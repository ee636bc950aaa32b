import { expect, test } from "bun:test";
import { adapterRunning } from "../../src/agents/adapters.ts";
import { wakeAtTurnEnd } from "../../src/agents/channel.ts";
import { claude } from "../../src/agents/claude/adapter.ts";
import { Desk } from "../../src/store/desk.ts";
import { scratchFolder, until, write } from "../support/scratch.ts";
import { screenFrom } from "../support/screens.ts";

const RULE = "─".repeat(60);
const framed = (above, input, footer = "  hints") => screenFrom(`${above}\n${RULE}\n${input}\n${RULE}\n${footer}\n`);

test.each([
  ["an empty input", framed("● Hello", "❯ ▮"), { state: "idle", input: "" }],
  ["a placeholder", framed("", "❯ ▮«Try something»"), { state: "idle", input: "" }],
  ["a draft of two lines", framed("", "❯ one\n  two▮"), { state: "idle", input: "one\ntwo" }],
  ["shell mode", framed("", "! ▮"), { state: "idle", input: undefined }],
  ["a turn, by its footer", framed("● Hello", "❯ ▮", "  mode · esc to interrupt"), { state: "busy", input: "" }],
  ["a turn, by its spinner", framed("✽ Working… (3s)\n  a tip", "❯ half▮"), { state: "busy", input: "half" }],
  ["a failed turn", framed("∷ API Error: 429\n  and more", "❯ ▮"), { state: "limited", input: "" }],
  ["a failure that is over", framed("∷ API Error: 429\n❯ again\n● Done", "❯ ▮"), { state: "idle", input: "" }],
  ["talk of a limit", framed("❯ why is the usage limit reached", "❯ ▮"), { state: "idle", input: "" }],
  ["an old dialog", framed("❯ 1. Yes\n  2. No\n● Done", "❯ ▮"), { state: "idle", input: "" }],
  ["a dialog", screenFrom(`${RULE}\n Go on?\n ❯ 1. Yes\n   2. No\n`), { state: "asking" }],
  ["a question between rules", framed("Which?", "❯ 1. Staging", "Enter to select"), { state: "asking" }],
  ["a dialog that waits behind text", framed("  Send or clear your message first", "❯ text▮"), { state: "asking" }],
  ["nothing yet", screenFrom("▮"), { state: "unknown" }],
])("Claude's screen: %s", (_, screen, sight) => {
  expect(claude.read(screen)).toEqual(sight);
});

test("Claude is told by its process, however it was installed", () => {
  const lines = [
    "claude --resume x",
    "node --no-warnings /usr/bin/claude",
    "/opt/claude/versions/2.1.0",
    "vim claude",
    "claude-squad",
  ];
  expect(lines.map((line) => adapterRunning(line.split(" "))?.name)).toEqual([
    "claude",
    "claude",
    "claude",
    undefined,
    undefined,
  ]);
});

function deskWithMail() {
  const desk = new Desk(scratchFolder());
  return { desk, wake: { text: "Wake up", witness: write(desk.path("mail"), ""), isForNow: true } };
}

test("a hook at the end of a turn reports it, waits, and starts the next with the daemon's wake", async () => {
  const { desk, wake } = deskWithMail();
  const waiting = claude.hook("failure", desk, () => ({ session_id: "s1" }));
  await until(() => desk.isListening());
  expect(desk.report()).toMatchObject({ state: "limited", conversation: "s1" });
  expect(await claude.hook("stop", desk, () => ({ session_id: "s1" }))).toBeUndefined();
  desk.postWake(wake);
  expect(await waiting).toEqual({ stderr: "Wake up", exitCode: 2 });
  expect([desk.report().state, desk.postedWake(), desk.isListening()]).toEqual(["busy", undefined, false]);
});

test("a wake whose mail has gone is not passed on, and one that is taken is taken once", () => {
  const { desk, wake } = deskWithMail();
  desk.postWake({ ...wake, witness: desk.path("gone") });
  expect(wakeAtTurnEnd(desk)).toBeUndefined();
  desk.postWake(wake);
  expect([wakeAtTurnEnd(desk), wakeAtTurnEnd(desk)]).toEqual(["Wake up", undefined]);
});
