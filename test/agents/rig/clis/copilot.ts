import { dirname } from "node:path";
import { write } from "../../../support/scratch.ts";
import { chat } from "../formats/chat.ts";
import { longCommand, PLAN, QUESTION } from "../samples.ts";

const database = { type: "string", enum: QUESTION.options.map(({ label }) => label) };

const upstream = ({ cwd, name, args = [], text }, flags) => [
  "copilot",
  "-C",
  cwd,
  "--name",
  name,
  ...flags,
  ...args,
  "-i",
  text,
];

export const copilot = {
  name: "copilot",
  format: chat,
  prepare({ home, root, url, trusted }) {
    write(`${home}/.copilot/config.json`, JSON.stringify({ trustedFolders: trusted ? [root] : [] }));
    return {
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
      COPILOT_MODEL: "mock",
    };
  },

  cwd: /Current working directory: (.+)/g,
  run: (command) => ({ tool: "bash", input: { command, description: "Run it", initial_wait: 600 } }),
  write: (path, file_text) => ({ tool: "create", input: { path, file_text } }),
  output: (text) => text.replace(/<shellId: .*>\s*$/, ""),

  command: ["copilot"],
  unattended: ["copilot", "--allow-all-tools"],
  upstream: {
    july: (launch) => upstream(launch, []),
    // Upstream also passes --no-alt-screen, which the pinned version rejects.
    september: (launch) => upstream(launch, ["--yolo"]),
  },
  ready: (screen) => /─\n❯\n─/.test(screen) && /\/\s+commands/.test(screen) && !/Working/.test(screen),
  interrupt: ["Escape", "Escape"],
  // Retries show only as work.
  limit: { final: "429 Usage limit reached", retrying: "Working" },

  dialogs: {
    permission: { replies: [{ run: "touch file" }], marker: "run this command?" },
    longPermission: { replies: [{ run: longCommand() }], marker: "run this command?" },
    edit: {
      replies: [{ write: "file", text: "Text\n" }],
      marker: "Do you want to create",
      up: { replies: [{ write: ".git/hooks/pre-commit", text: "Text\n" }], marker: /│.*swarmforge keeps/ },
    },
    path: {
      replies: [({ cwd }) => ({ tool: "view", input: { path: dirname(cwd) } })],
      marker: "Do you want to allow this?",
    },
    question: {
      replies: [
        { tool: "ask_user", input: { message: QUESTION.question, requestedSchema: { properties: { database } } } },
      ],
      marker: "Other (type your answer)",
    },
    plan: {
      command: ["copilot", "--plan"],
      replies: [{ tool: "exit_plan_mode", input: { summary: PLAN } }],
      marker: "Suggest changes",
    },
    model: { type: "/model", marker: "Search models" },
    trust: { atStart: true, trusted: false, marker: "Do you trust the files", dismiss: ["Enter"] },
  },
};
