import { write } from "../../../support/scratch.ts";
import { anthropic } from "../formats/anthropic.ts";
import { longCommand, PLAN, QUESTION } from "../samples.ts";

const KEY = "dummy-key-for-the-scripted-model";

const upstream = ({ promptFile, name, args = [], text }, mode) => [
  "claude",
  "--append-system-prompt-file",
  promptFile,
  ...mode,
  "-n",
  name,
  ...args,
  text,
];

export const claude = {
  name: "claude",
  format: anthropic,
  prepare({ home, root, url, trusted }) {
    const settings = {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
      projects: trusted ? { [root]: { hasTrustDialogAccepted: true } } : {},
    };
    write(`${home}/.claude.json`, JSON.stringify(settings));
    return {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
    };
  },

  cwd: /Primary working directory: (.+)/g,
  run: (command) => ({ tool: "Bash", input: { command, timeout: 600_000 } }),
  write: (file_path, content) => ({ tool: "Write", input: { file_path, content } }),
  output: (text) => text.replace(/^\(Bash completed with no output\)$/, ""),

  // The default mode needs a check that only the real service makes.
  command: ["claude", "--permission-mode", "manual"],
  unattended: ["claude", "--permission-mode", "acceptEdits", "--allowedTools=Bash"],
  upstream: {
    july: (launch) => upstream(launch, ["--permission-mode", "acceptEdits"]),
    // Claude refuses bypassPermissions to root, as which the tests run. Give another mode in `args`, as a conf may.
    september: (launch) => [
      "env",
      "CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN=1",
      ...upstream(launch, launch.args?.includes("--permission-mode") ? [] : ["--permission-mode", "bypassPermissions"]),
    ],
  },
  launcherArgs: { september: ["--permission-mode", "acceptEdits", "--allowedTools=Bash"] },
  ready: (screen) => /─\n❯\s*(Try ".*)?\n─/.test(screen) && !/esc to int/.test(screen),
  interrupt: ["Escape"],
  limit: { final: "Request rejected (429)", retrying: /Retrying in/i },

  dialogs: {
    // These are asked about even where it accepts edits, of which touch is one.
    permission: { replies: [{ run: "git init file" }], marker: "Do you want to proceed?" },
    longPermission: { replies: [{ run: longCommand("git rm") }], marker: "Do you want to proceed?" },
    edit: { replies: [{ write: "../file", text: "Text\n" }], marker: "Do you want to create" },
    question: {
      replies: [{ tool: "AskUserQuestion", input: { questions: [{ ...QUESTION, multiSelect: false }] } }],
      marker: "Type something else",
    },
    plan: {
      command: ["claude", "--permission-mode", "plan"],
      replies: [
        { tool: "ToolSearch", input: { query: "select:ExitPlanMode" } },
        ({ all }) => ({ write: all.match(/\/\S+\/plans\/\S+\.md/)[0], text: PLAN }),
        { tool: "ExitPlanMode", input: {} },
      ],
      marker: "Would you like to proceed?",
    },
    model: { type: "/model", marker: "Select model" },
    trust: { atStart: true, trusted: false, marker: "Trust this folder?", dismiss: ["Down", "Enter"] },
    mcpServer: {
      atStart: true,
      files: { ".mcp.json": JSON.stringify({ mcpServers: { sample: { command: "true" } } }) },
      marker: "New MCP server",
    },
    apiKey: {
      atStart: true,
      env: { ANTHROPIC_API_KEY: "a-dummy-that-nobody-has-approved" },
      marker: "use this API key?",
      dismiss: ["Up", "Enter"],
    },
  },
};
