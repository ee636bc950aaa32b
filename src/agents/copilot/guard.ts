// Copilot's own rules allow a program with all its subcommands, and cannot ask about a path. A hook asks for them.
import { dirname, resolve } from "@std/path";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, realPath } from "../../system/fs/read.ts";

export interface Limits {
  allowedCommands: string[][];
  protectedPaths: string[];
}

/** The tools that run a command or change a file. */
export const GUARDED_TOOLS = "bash|create|edit|str_replace_editor|apply_patch";

/** Without its quotes, and without any phrase in them, such as a commit message, that cannot be a command. */
function bareText(command: string): string {
  const unquoted = (part: string): string =>
    / /.test(part) && !/\n|\$\(|`|--output/.test(part) ? "_" : part.replace(/\\\n|["'\\]/g, "");
  return command.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, unquoted);
}

function commandConcern(command: string, { allowedCommands }: Limits): string | undefined {
  const text = bareText(command);
  if (/\bgit\b.*\s--output\b/s.test(text)) return "With --output, git can write to any file.";
  const isAllowed = ([, subcommand]: string[]): boolean =>
    allowedCommands.some((words) => words[0] === "swarmforge" && words[1] === subcommand);
  const uses = [...text.matchAll(/(?<![\w./-])swarmforge[ \t]+(?![;&|\s])([\w-]*)/g)];
  return uses.every(isAllowed) ? undefined : "This swarmforge command is not one of an agent's.";
}

/** Where a write would land, though the file may not exist yet. macOS ignores case. */
function landing(path: string): string {
  return (exists(path) ? realPath(path) : `${landing(dirname(path))}/${nameOf(path)}`).toLowerCase();
}

function pathsIn(args: Record<string, unknown> | string): string[] {
  if (typeof args !== "string" && typeof args.path === "string") return [args.path];
  const patch = typeof args === "string" ? args : Object.values(args).join("\n");
  return [...patch.matchAll(/^\s*\*\*\* (?:\w+ File|Move to): (.+)/gm)].map(([, path = ""]) => path.trim());
}

/** Why a person must approve this use of a tool, if they must. `use` is the input of a preToolUse hook. */
export function concernAbout(use: Record<string, unknown>, limits: Limits): string | undefined {
  const { toolName, toolArgs, cwd } = use;
  // Older versions send the arguments as JSON text. A patch is text in any version.
  const args = typeof toolArgs === "string" && toolArgs.startsWith("{") ? JSON.parse(toolArgs) : (toolArgs ?? {});
  if (toolName === "bash") return commandConcern(String(args.command), limits);
  const targets = pathsIn(args).map((path) => `${landing(resolve(String(cwd), path))}/`);
  const hit = limits.protectedPaths.find((path) => targets.some((target) => target.startsWith(`${landing(path)}/`)));
  return hit && `swarmforge keeps agents from changing ${hit}.`;
}
