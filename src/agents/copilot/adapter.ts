import type { Desk } from "../../store/desk.ts";
import { usageError } from "../../system/failure.ts";
import { readText } from "../../system/fs/read.ts";
import { quoted, shellLine } from "../../text/wording.ts";
import type { Adapter, HookReply, Launch, LaunchRequest } from "../adapter.ts";
import { CONVERSATION } from "../adapter.ts";
import { wakeAtTurnEnd } from "../channel.ts";
import type { Limits } from "./guard.ts";
import { concernAbout, GUARDED_TOOLS } from "./guard.ts";
import { readCopilotScreen } from "./read-screen.ts";

/** Copilot loads hooks, servers and rules from these when it starts. */
const OWN_FILES = [
  ".github/hooks",
  ".github/copilot",
  ".github/extensions",
  ".github/mcp.json",
  ".mcp.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
];
const FOLDERS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS";
/** Adds the folder in $0 to the user's own, which so stay in the environment. */
const WITH_INSTRUCTIONS = `export ${FOLDERS}="\${${FOLDERS}:+$${FOLDERS},}$0"; exec "$@"`;

function hooksFor({ args, hookCommand }: LaunchRequest): object {
  const hook = (event: string, matcher?: string): object[] => [
    { type: "command", bash: `exec ${shellLine(hookCommand(event))}`, matcher },
  ];
  // A hook's question is asked whatever the flags say.
  const isUnguarded = args.some((arg) => /^--(yolo|allow-all|allow-all-tools)$/.test(arg));
  return {
    userPromptSubmitted: hook("prompt"),
    agentStop: hook("stop"),
    ...(!isUnguarded && { preToolUse: hook("tool", GUARDED_TOOLS) }),
  };
}

function permissionFlags({ worker, allowedCommands }: LaunchRequest): string[] {
  // Of these programs, it tells apart only git's subcommands.
  const commands = allowedCommands.map((words) => (words[0] === "git" ? words.join(" ") : words[0]));
  const rules = [...new Set(commands)].map((command) => `shell(${command})`);
  // A rule cannot hold these characters. Copilot still asks about a path outside its folder and the temporary one.
  const writing = /[,()[\]{}*?\\]/.test(worker.worktree) ? "write" : `write(${worker.worktree}/**)`;
  return [...rules, writing].map((rule) => `--allow-tool=${rule}`);
}

function launch(request: LaunchRequest): Launch {
  const { args, desk, prompt, worker, allowedCommands, protectedPaths } = request;
  const folder = desk.path("instructions");
  // The variable is a list with commas. Where it cannot serve, the instructions are a first message.
  const isStanding = !folder.includes(",") && !args.includes("--no-custom-instructions");
  const program = isStanding ? ["/bin/sh", "-c", WITH_INSTRUCTIONS, folder, "copilot"] : ["copilot"];
  const flags = ["--plugin-dir", desk.path("plugin"), ...permissionFlags(request)];
  // It refuses to name a session that it resumes.
  const unnamed = args.filter((arg, at) => !/^(-n|--name)(=|$)/.test(arg) && !/^(-n|--name)$/.test(args[at - 1] ?? ""));
  const own = OWN_FILES.map((file) => `${worker.worktree}/${file}`);
  return {
    command: [...program, ...flags, ...args, ...(isStanding ? [] : ["--interactive", prompt])],
    resume: [...program, ...flags, ...unnamed, "--resume", CONVERSATION],
    files: {
      "instructions/swarmforge.instructions.md": prompt,
      "plugin/plugin.json": JSON.stringify({ name: "swarmforge", version: "1.0.0", hooks: "hooks.json" }),
      "plugin/hooks.json": JSON.stringify({ version: 1, hooks: hooksFor(request) }, null, 2),
      "limits.json": JSON.stringify({ allowedCommands, protectedPaths: [...protectedPaths, ...own] } satisfies Limits),
    },
  };
}

async function hook(event: string, desk: Desk, payload: () => Record<string, unknown>): Promise<HookReply | undefined> {
  if (event === "tool") {
    const concern = concernAbout(payload(), JSON.parse(readText(desk.path("limits.json")) ?? ""));
    if (!concern) return undefined;
    return { stdout: JSON.stringify({ permissionDecision: "ask", permissionDecisionReason: concern }) };
  }
  if (event !== "prompt" && event !== "stop") throw usageError(`Copilot has no hook ${quoted(event)}.`);
  const { sessionId, parentAgentId, stop_hook_active } = payload();
  // A subagent's turns call the same hooks.
  if (parentAgentId) return undefined;
  // Copilot ignores the ninth continuation in a row, which would lose a wake. Typing starts its count again.
  const reason = event === "stop" && !stop_hook_active ? wakeAtTurnEnd(desk) : undefined;
  if (reason !== undefined) return { stdout: JSON.stringify({ decision: "block", reason }) };
  desk.setReport(event === "stop" ? "idle" : "busy", typeof sessionId === "string" ? sessionId : undefined);
  return undefined;
}

export const copilot: Adapter = {
  name: "copilot",
  runsAs: (program) => /(^|\/)copilot$|\/@github\/copilot\//.test(program),
  read: readCopilotScreen,
  launch,
  hook,
};
