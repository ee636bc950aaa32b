import { expect, test } from "bun:test";
import { readAnyScreen } from "../../src/agents/generic/read-screen.ts";
import { screenFrom } from "../support/screens.ts";

const RULE = "─".repeat(40);

test.each([
  ["a script that has printed nothing", "▮"],
  ["a script that has printed lines", "got one\ndone\n▮"],
  ["a script that has quoted something", "> quoted\n▮"],
  ["a prompt", "hello\n> ▮"],
  ["a named prompt", "architect> ▮"],
  ["a shell's prompt", "(venv) me@box src % ▮"],
  ["a framed prompt with a placeholder", `${RULE}\n❯ ▮«Say something»\n${RULE}\n  ? for shortcuts`],
  ["a boxed prompt with a hidden cursor", `╭${RULE}╮\n│ >   │\n╰${RULE}╯\n`],
  ["a status bar below the prompt", "> \n 1. context 40% | No changes▮"],
  ["a list with no marked row", "Plan:\n1. Note the cause\n2. Fix it\n▮"],
  ["a dialog that is over", "Run it?\n❯ 1. Yes\n  2. No\nDone.\n> ▮"],
  ["a question that was answered", "Overwrite? (y/n) y\n> ▮"],
  ["a chat that ended in a question", "Anything else?\n> ▮"],
  ["a chat in which the person asked", "> Is it done?\nIt is.\n> ▮"],
  ["a banner", "Type a message and press Enter to send.\n> ▮"],
  ...["You: ", "In [1]: ", "(agent) ", "🤖 ", "[coder ~/src] ❯ ", "Enter your message: "].map((prompt) => [
    `the prompt ${prompt}`,
    `${prompt}▮`,
  ]),
])("%s is an empty input", (_, text) => {
  expect(readAnyScreen(screenFrom(text))).toMatchObject({ state: "idle", input: "" });
});

test.each([
  ["after a prompt", "> half a▮", "half a"],
  ["after a label", "You: half a▮", "half a"],
  ["behind the cursor", "> ▮half a", "half a"],
  ["that ends like a prompt", "echo a > ▮", "echo a >"],
  ["in a script's line", "ready\n!echo half▮", "!echo half"],
  ["in a frame, with the cursor parked below", `${RULE}\n> half\n  more\n${RULE}\n▮`, "half\nmore"],
  ["that has wrapped", `> ${"a".repeat(78)}\nbb▮`, `${"a".repeat(78)}\nbb`],
])("a draft %s is not taken for an empty input", (_, text, draft) => {
  const { state, input } = readAnyScreen(screenFrom(text));
  expect(state === "asking" ? draft : input).toBe(draft);
});

test.each([
  ["a numbered yes/no menu", "│ Go on?\n│ ❯ 1. Yes\n│   2. No, and say why\n╰──────────────╯\n\n"],
  ["a question with other answers", "Which database shall I drop?\n❯ 1. staging\n  2. production\n▮"],
  ["an unnumbered menu", "Trust this folder\n  ● Keep going\n    Leave\n"],
  [
    "wrapped options",
    "› 1. Yes, and do not ask again for\n     commands that start with rm\n  2. Something\n     else\n",
  ],
  ["options that have scrolled off", "  --force --recursive build\n\nPress enter to confirm or esc to cancel"],
  ["a row of buttons", "Delete it\n [ Allow ]  [ Always ]  [ Reject ]\n"],
  ["a row of words", "Delete it\n  Allow once   Reject\n▮"],
  ["a hint", "model-a\nmodel-b\n↑↓ move · enter select\n▮"],
  ["a y/n question", "Overwrite the file? [y/N] ▮"],
  ["a y/n question above its prompt", "Overwrite the file (y/n)\n> ▮"],
  ["a script's question", "Drop the table?\n▮"],
  ["a question above its prompt", "Which database should I drop?\n> ▮"],
  ["a question with a warning", "Shall I drop it?\nThis cannot be undone.\nIt has 4000 rows.\n> ▮"],
  ["a word to type", "Type 'yes' to confirm\n> ▮"],
  ["a request above its prompt", "Enter the name of the database to drop:\n> ▮"],
  ["a list of keys", "[a] keep\n[b] delete\n> ▮"],
  ["a password", "Password:\n▮"],
  ["a field", "Target [production]: ▮"],
  ["a pause", "Press any key\n▮"],
])("%s is a dialog", (_, text) => {
  expect(readAnyScreen(screenFrom(text))).toEqual({ state: "asking" });
});

test("an editor's empty line, or a screen with no cursor and no prompt, is no input", () => {
  for (const screen of [screenFrom("▮\n~\n~", { isAlternate: true }), screenFrom("Loading\n")])
    expect(readAnyScreen(screen)).toEqual({ state: "unknown", input: undefined });
});
