import { expect, test } from "bun:test";
import { isBareShell, showsDialog } from "../../src/agents/tmux/screen.ts";
import { retryDelayMs } from "../../src/protocol/wake.ts";

test("the back-off doubles up to five minutes", () => {
  expect([1, 2, 3, 4, 5, 6, 2000].map((attempts) => retryDelayMs(attempts, 15) / 1000)).toEqual([
    15, 30, 60, 120, 240, 300, 300,
  ]);
});

test.each([
  ["│ Do you want to proceed?\n│ ❯ 1. Yes\n│   2. No, and tell Claude what to do (esc)\n╰──────╯\n\n\n", true],
  ["Allow command?\n› 1. Yes, proceed (y)\n  2. Yes, always (a)\n  3. No (esc)\n\nPress enter to confirm", true],
  ["Overwrite the file? [y/N] ", true],
  ["1. Yes\n2. No\nDone.\n> ", false],
  ["1. Yes\n2. No\none\ntwo\nthree\nfour", false],
  ["Plan:\n1. Note the cause\n2. Fix it", false],
  ["Overwrite? (y/n) y\n> ", false],
])("a screen ending in %j shows a dialog: %p", (screen, expected) => {
  expect(showsDialog(screen)).toBe(expected);
});

test.each([
  [["-zsh"], true],
  [["/bin/bash -l", "git status --porcelain"], true],
  [["sh -c while read line; do eval $line; done"], true],
  [[], true],
  [["zsh -c cd x && claude", "claude"], false],
])("a foreground of %j is a bare shell: %p", (foreground, expected) => {
  expect(isBareShell(foreground)).toBe(expected);
});
