import { write } from "../../../support/scratch.ts";
import { chat } from "../formats/chat.ts";
import { longCommand, QUESTION } from "../samples.ts";

// During retries a narrow screen has no room for the words beside it.
const PROGRESS_BAR = /[⬝■]{8}/;
const SWITCHED_OFF = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE", "CLAUDE_CODE"];

export const opencode = {
  name: "opencode",
  format: chat,
  prepare({ home, url }) {
    const mock = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "dummy" },
      models: { m: {} },
    };
    const settings = {
      autoupdate: false,
      share: "disabled",
      model: "mock/m",
      enabled_providers: ["mock"],
      provider: { mock },
    };
    write(`${home}/.config/opencode/opencode.json`, JSON.stringify(settings));
    return {
      ...Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      // Otherwise a start with a plugin waits two minutes for the registry.
      npm_config_offline: "true",
    };
  },

  cwd: /Working directory: (.+)/g,
  run: (command) => ({ tool: "bash", input: { command, timeout: 600_000 } }),
  write: (filePath, content) => ({ tool: "write", input: { filePath, content } }),
  output: (text) => text.replace(/^\(no output\)$/, ""),

  command: ["opencode"],
  unattended: ["opencode"],
  // Only the home screen has a placeholder; after a turn the input is three bare lines.
  ready: (screen) =>
    /(Ask anything.*(\n.*")?|┃\n *┃)\n *┃\n *┃ +\w+ ·.*\n *╹/.test(screen) && !PROGRESS_BAR.test(screen),
  // The first Escape only asks for a second.
  interrupt: ["Escape", "Escape"],
  limit: { final: /┃ {2}Usage limit reached\n/, retrying: /retry/i },

  // It asks only about paths outside the project, and has no trust dialog.
  dialogs: {
    permission: { replies: [{ run: "touch ../file" }], marker: "Permission required" },
    longPermission: { replies: [{ run: longCommand("touch ../file") }], marker: "Permission required" },
    edit: { replies: [{ write: "../file", text: "Text\n" }], marker: "Permission required" },
    question: { replies: [{ tool: "question", input: { questions: [QUESTION] } }], marker: "Type your own answer" },
    model: { type: "/models", marker: "Select model" },
    palette: { keys: ["C-p"], marker: /Commands +esc/ },
  },
};
