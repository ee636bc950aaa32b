import type { Desk, HookReport } from "../../store/desk.ts";
import { usageError } from "../../system/failure.ts";
import { quoted, shellLine } from "../../text/wording.ts";
import type { Adapter, HookReply, Launch, LaunchRequest } from "../adapter.ts";
import { CONVERSATION } from "../adapter.ts";
import { awaitWake } from "../channel.ts";
import { readClaudeScreen } from "./read-screen.ts";

/** A waiting hook is ended without a word after this many seconds, and typing then takes over until the next turn. */
const WAIT_SECONDS = 7 * 86_400;
/** With this exit code, Claude starts a turn with what the hook wrote to stderr. */
const REWAKE = 2;

function settingsFor({ hookCommand, allowedCommands, writableFolders, protectedPaths }: LaunchRequest): object {
  const hook = (event: string, options: object = {}): object[] => [
    { hooks: [{ type: "command", command: `exec ${shellLine(hookCommand(event))}`, ...options }] },
  ];
  const waiting = { asyncRewake: true, timeout: WAIT_SECONDS };
  // Two slashes begin an absolute path, in which these characters would be patterns.
  const patterns = protectedPaths.map((path) => `/${path.replace(/[\\*?[\]()]/g, "\\$&")}`);
  return {
    hooks: {
      SessionStart: hook("start", waiting),
      Stop: hook("stop", waiting),
      StopFailure: hook("failure", waiting),
      UserPromptSubmit: hook("prompt"),
      PermissionRequest: hook("permission"),
    },
    permissions: {
      allow: allowedCommands.map((words) => `Bash(${words.join(" ")} *)`),
      // With this flag, git diff and git log write to any file.
      ask: ["Bash(git *--output*)"],
      // Only a denial also covers the target of a redirect.
      deny: patterns.flatMap((pattern) => [`Edit(${pattern})`, `Edit(${pattern}/**)`]),
    },
    // These count only where the user has turned the sandbox on.
    sandbox: { filesystem: { allowWrite: writableFolders, denyWrite: protectedPaths } },
  };
}

function launch(request: LaunchRequest): Launch {
  const { args, desk, prompt } = request;
  const hasMode = args.some((arg) => /^--(permission-mode|dangerously-skip-permissions)\b/.test(arg));
  const mode = hasMode ? [] : ["--permission-mode", "acceptEdits"];
  const flags = [...mode, "--settings", desk.path("settings.json"), "--append-system-prompt", prompt, ...args];
  return {
    command: ["claude", ...flags],
    resume: ["claude", "--resume", CONVERSATION, ...flags],
    files: { "settings.json": JSON.stringify(settingsFor(request), null, 2) },
  };
}

const STATES: Record<string, HookReport["state"]> = {
  start: "idle",
  stop: "idle",
  failure: "limited",
  prompt: "busy",
  permission: "asking",
};

async function hook(event: string, desk: Desk, payload: () => Record<string, unknown>): Promise<HookReply | undefined> {
  const [state, { session_id, source }] = [STATES[event], payload()];
  if (!state) throw usageError(`Claude has no hook ${quoted(event)}.`);
  const session = typeof session_id === "string" ? session_id : undefined;
  // A session that has had no turn cannot be resumed. One that is compacted is in the middle of a turn.
  if (source !== "compact") desk.setReport(state, source === "startup" ? undefined : session);
  if (state === "busy" || state === "asking") return undefined;
  const text = await awaitWake(desk);
  if (text === undefined) return undefined;
  if (!desk.report()?.conversation) desk.setReport("busy", session);
  return { stderr: text, exitCode: REWAKE };
}

export const claude: Adapter = {
  name: "claude",
  // Its native installer names the program by its version, and npm's by its package.
  runsAs: (program) => /(^|\/)claude(\.exe)?$|\/claude\/versions\/|\/@anthropic-ai\/claude-code/.test(program),
  read: readClaudeScreen,
  launch,
  hook,
};
