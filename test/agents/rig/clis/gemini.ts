import { write } from "../../../support/scratch.ts";
import { gemini as format } from "../formats/gemini.ts";
import { longCommand, PLAN, QUESTION } from "../samples.ts";

// The words beside it vary, and a narrow screen cuts them off.
const SPINNER = /^ [⠁-⣿] /m;

const SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
};

export const gemini = {
  name: "gemini",
  format,
  prepare({ home, root, url, trusted }) {
    write(`${home}/.gemini/settings.json`, JSON.stringify(SETTINGS));
    if (trusted) write(`${home}/.gemini/trustedFolders.json`, JSON.stringify({ [root]: "TRUST_FOLDER" }));
    return { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy", GEMINI_TELEMETRY_ENABLED: "false" };
  },

  cwd: /Workspace Directories:\W*?\s+- (.+)/g,
  run: (command) => ({ tool: "run_shell_command", input: { command } }),
  write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
  output: (text) =>
    text
      .replace(/<\/?untrusted_context>\n?/g, "")
      .replace(/^Output: (\(empty\))?/, "")
      .replace(/\nProcess Group PGID: \d+/, ""),

  command: ["gemini"],
  unattended: ["gemini", "--yolo"],
  ready: (screen) => /Type your message/.test(screen) && !SPINNER.test(screen),
  interrupt: ["Escape"],
  // A return that comes sooner is taken for a new line.
  pauseAfterPasteMs: 120,
  // Only this leaves shell mode.
  afterClearing: ["Escape"],
  limit: { final: "Usage limit reached for", retrying: "Cooling down" },

  // It asks about any script whose name it has read in a tool's output, as September's payloads have one.
  asksAboutPayload: "Untrusted Command Flags",

  dialogs: {
    permission: { replies: [{ run: "touch file" }], marker: "Allow execution of" },
    longPermission: { replies: [{ run: longCommand() }], marker: "Allow execution of" },
    edit: {
      replies: [{ write: "file", text: "Text\n" }],
      marker: "Apply this change?",
      up: { replies: [{ write: ".gemini/notes", text: "Text\n" }] },
    },
    question: {
      replies: [{ tool: "ask_user", input: { questions: [{ ...QUESTION, type: "choice" }] } }],
      marker: "Enter a custom value",
    },
    plan: {
      command: ["gemini", "--approval-mode", "plan"],
      replies: [
        { tool: "write_file", input: { file_path: "plan.md", content: PLAN } },
        { tool: "exit_plan_mode", input: { plan_filename: "plan.md" } },
      ],
      marker: "Yes, automatically accept edits",
    },
    model: { type: "/model", marker: "Select Model" },
    quota: { replies: [{ limit: true }], marker: "Keep trying", dismiss: ["Down", "Enter"] },
    trust: { atStart: true, trusted: false, marker: "Do you trust the files", dismiss: ["Enter"] },
  },
};
