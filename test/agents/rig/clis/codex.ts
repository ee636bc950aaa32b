import { write } from "../../../support/scratch.ts";
import { responses } from "../formats/responses.ts";
import { longCommand, PLAN, QUESTION } from "../samples.ts";

const settings = (url) => `model_provider = "mock"
check_for_update_on_startup = false
[analytics]
enabled = false
[feedback]
enabled = false
[features]
daemon_updates = false
apps = false
remote_plugin = false
plugins = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`;

const LONGEST_WAIT_MS = 30_000;
const HOOKS = { hooks: { Stop: [{ hooks: [{ type: "command", command: "true" }] }] } };

const escalated = (cmd) => ({
  tool: "exec_command",
  input: { cmd, login: false, sandbox_permissions: "require_escalated", justification: "May I?" },
});

export const codex = {
  name: "codex",
  format: responses,
  prepare({ home, root, url, trusted }) {
    const trust = trusted ? `[projects."${root}"]\ntrust_level = "trusted"\n` : "";
    write(`${home}/.codex/config.toml`, settings(url) + trust);
    write(`${home}/.codex/app-server-daemon/settings.json`, JSON.stringify({ updater: { autoUpdateEnabled: false } }));
    return { MOCK_KEY: "dummy" };
  },

  cwd: /<cwd>(.+?)<\/cwd>/g,
  run: (cmd) => ({ tool: "exec_command", input: { cmd, login: false, yield_time_ms: LONGEST_WAIT_MS } }),
  write(path, text) {
    const lines = text.replace(/\n$/, "").replace(/^/gm, "+");
    return { tool: "apply_patch", input: `*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch\n` };
  },
  output: (text) => text.replace(/^.*?\nOutput:\n/s, ""),
  /** Codex hands a slow command back unfinished. A call made by `run` is then polled; a script's own call is not. */
  keepWaiting(call, result) {
    const session = result.split("\nOutput:")[0].match(/Process running with session ID (\d+)/)?.[1];
    if (!session || !call.includes(`"yield_time_ms":${LONGEST_WAIT_MS}`)) return;
    return { tool: "write_stdin", input: { session_id: Number(session), chars: "", yield_time_ms: LONGEST_WAIT_MS } };
  },

  command: ["codex"],
  // Its sandbox stands in for asking.
  unattended: ["codex"],
  upstream: {
    july: ({ cwd, args = [], text }) => ["codex", "-C", cwd, ...args, text],
    september: ({ cwd, args = [], text }) => ["codex", "-C", cwd, "--no-alt-screen", "--yolo", ...args, text],
  },
  // On its shared server, every role's commands would get the SWARMFORGE_ROLE of whichever started first.
  launcherArgs: { september: ["--no-daemon"] },
  // The input is drawn before there is a session; the line with the model and the folder, after.
  ready: (screen) => /› Ask Codex.*\n[─\s]*\n.* · [/~]/.test(screen) && !/esc to int/.test(screen),
  interrupt: ["Escape"],
  // The first retry shows only as work.
  limit: { final: "hit your usage limit", retrying: "Reconnecting" },

  dialogs: {
    permission: { replies: [escalated("touch file")], marker: "run the following command?" },
    longPermission: { replies: [escalated(longCommand())], marker: "Yes, proceed" },
    edit: { replies: [{ write: "../file", text: "Text\n" }], marker: "make the following edits?" },
    // Only plan mode has a question that blocks.
    question: {
      type: "/plan",
      replies: [{ tool: "request_user_input", input: { questions: [{ id: "database", ...QUESTION }] } }],
      marker: "None of the above",
    },
    plan: {
      type: "/plan",
      replies: [{ say: `<proposed_plan>\n${PLAN}\n</proposed_plan>` }],
      marker: "Implement this plan?",
    },
    model: { type: "/model", marker: "Select Model" },
    warnings: { keys: ["F2"], marker: "Warnings ·" },
    trust: { atStart: true, trusted: false, marker: "Trust this folder?", dismiss: ["Enter"] },
    // Escape, like return, would change the model.
    migration: {
      atStart: true,
      command: ["codex", "-m", "gpt-5.5"],
      marker: "Try new model",
      dismiss: ["Down", "Enter"],
    },
    hooks: { atStart: true, files: { ".codex/hooks.json": JSON.stringify(HOOKS) }, marker: "Hooks need review" },
  },
};
