import { expect, test } from "bun:test";
import { stateOf } from "../../src/agents/state.ts";
import { occupantOf } from "../../src/agents/tmux/occupant.ts";
import { retryDelayMs } from "../../src/protocol/wake.ts";

test("the back-off doubles up to five minutes", () => {
  expect([1, 2, 3, 4, 5, 6, 2000].map((attempts) => retryDelayMs(attempts, 15) / 1000)).toEqual([
    15, 30, 60, 120, 240, 300, 300,
  ]);
});

const NOW = 1_000_000;
const reported = (state, agoMs) => ({ state, at: NOW - agoMs });

test.each([
  ["a dialog beats any report", "asking", { report: reported("idle", 0) }, "asking"],
  ["a fresh report beats a screen that lags", "idle", { report: reported("busy", 100) }, "busy"],
  ["Escape fires no hook, so an old report gives way", "idle", { report: reported("busy", 5000) }, "idle"],
  ["a dismissed dialog's report gives way too", "idle", { report: reported("asking", 5000) }, "idle"],
  ["a limit lasts until the next turn", "idle", { report: reported("limited", 3_600_000) }, "limited"],
  ["the next turn ends a limit", "busy", { report: reported("limited", 100) }, "busy"],
  ["a report stands where the screen cannot be read", "unknown", { report: reported("idle", 60_000) }, "idle"],
  ["but not busy, with no output", "unknown", { report: reported("busy", 60_000), quietMs: 60_000 }, "unknown"],
  ["a new agent is starting", "unknown", { ageMs: 1000 }, "starting"],
  ["but not for ever", "unknown", { ageMs: 120_000 }, "unknown"],
  ["an unknown program is busy while its screen changes", "idle", { isGeneric: true, isChanging: true }, "busy"],
  ["one that is new and blank is starting", "idle", { isGeneric: true, isBlank: true, ageMs: 500 }, "starting"],
])("%s", (_, seen, evidence, expected) => {
  expect(stateOf({ sight: { state: seen }, quietMs: 0, ...evidence }, NOW)).toBe(expected);
});

test("an agent that may be loading its conversation is starting, but only while it is new", () => {
  const evidence = { sight: { state: "idle", input: "", mayBeLoading: true }, report: reported("busy", 9000) };
  const states = [9000, 120_000, undefined].map((ageMs) => stateOf({ ...evidence, quietMs: 0, ageMs }, NOW));
  expect(states).toEqual(["starting", "idle", "idle"]);
});

test.each([
  [["-zsh"], true],
  [["/bin/bash -l", "git status --porcelain"], true],
  [["sh -c while read line; do eval $line; done"], true],
  [["zsh -c cd x && claude", "claude"], false],
])("a foreground of %j is a bare shell: %p", (foreground, expected) => {
  const processes = foreground.map((line, pid) => ({ pid, words: () => line.split(" ") }));
  expect(occupantOf(processes, false).isBareShell).toBe(expected);
});
