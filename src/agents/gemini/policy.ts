// What Gemini may do without asking, as rules of its policy engine.

import type { LaunchRequest } from "../adapter.ts";

const SHELL = "run_shell_command";
const EDITS = ["write_file", "replace"];
/** The project's settings, which name hooks and servers to run. */
const SETTINGS_FOLDER = ".gemini";
/** Ours are the lowest in the user's tier, so that theirs win. Plan mode and YOLO mode keep their own rules. */
const MODES = ["default", "autoEdit"];
const ALLOW = { decision: "allow", priority: 0, modes: MODES };
const ASK = { decision: "ask_user", priority: 1, modes: MODES };

/** Patterns are matched against JSON. Gemini skips one that seems to repeat a group, so brackets are given by code. */
function literal(text: string): string {
  return JSON.stringify(text)
    .slice(1, -1)
    .replace(/[\\^$.*+?()[\]{}|]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
}

/** Gemini itself asks about a redirect, a substitution, and each other command in a chain. */
function commandRules({ allowedCommands }: LaunchRequest): object[] {
  return [
    { toolName: SHELL, commandPrefix: allowedCommands.map((words) => words.join(" ")), ...ALLOW },
    // With --output these write to any file, and quotes may be anywhere in that word.
    { toolName: SHELL, commandRegex: `git (?:diff|log)[^\\x00]*${[..."--out"].join(`[\\\\"']*`)}`, ...ASK },
  ];
}

function editRules({ worker: { worktree }, protectedPaths }: LaunchRequest, mayEdit: boolean): object[] {
  const inside = protectedPaths.filter((path) => path.startsWith(`${worktree}/`));
  const tops = inside.map((path) => path.slice(worktree.length + 1).replace(/\/.*/, ""));
  const names = [...new Set([...tops, SETTINGS_FOLDER, ".."])].map(literal).join("|");
  const [key, inWorktree] = ['\\x00"file_path":"', `(?:${literal(worktree)}/|[^/"])`];
  // Gemini decodes a percent sign in a path, and macOS ignores case.
  const guarded = `(?i)${key}(?:${inWorktree}[^"]*|)(?:(?:${names})[/"]|[%\\\\])`;
  return [
    ...(mayEdit ? [{ toolName: EDITS, argsPattern: key + inWorktree, ...ALLOW }] : []),
    { toolName: EDITS, argsPattern: guarded, ...ASK },
  ];
}

/** Edits are allowed by a rule, since Gemini's auto_edit mode would also let it fetch any URL. */
export function policyFor(request: LaunchRequest): string {
  const hasMode = request.args.some((arg) => /^--approval-mode(=|$)/.test(arg));
  // JSON's strings, numbers and lists are TOML's too.
  const table = (rule: object): string =>
    ["[[rule]]", ...Object.entries(rule).map(([key, value]) => `${key} = ${JSON.stringify(value)}`), ""].join("\n");
  return [...commandRules(request), ...editRules(request, !hasMode)].map(table).join("\n");
}
