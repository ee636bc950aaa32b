import { relative } from "@std/path";
import type { LaunchRequest } from "../adapter.ts";

/** OpenCode loads code and rules from these when it starts. */
const OWN_FILES = [".opencode", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"];
/** Its rules see a command as text, with its redirects. A final " *" also matches the end. */
const AFTER_PATH = [" *", "/*", '"*', "'*"];

/** However a command reaches a protected path, that path ends the same way. */
function endingsOf({ root, protectedPaths }: LaunchRequest): string[] {
  return protectedPaths.map((path) => relative(root, path).replace(/^(\.\.\/)+/, ""));
}

/** By tool, then by pattern. The last rule that matches decides. */
function rulesFor(request: LaunchRequest): object {
  const { worker, allowedCommands, protectedPaths } = request;
  const all = (action: string, patterns: string[]): string[][] => patterns.map((pattern) => [pattern, action]);
  const files = [...protectedPaths.map((path) => relative(worker.worktree, path)), ...OWN_FILES];
  // A name such as .git is in many harmless commands.
  const redirects = files.flatMap((file) => (file.includes("/") ? [] : [`>${file}`, `> ${file}`]));
  const mentions = [...endingsOf(request), ...redirects].flatMap((text) =>
    AFTER_PATH.map((after) => `*${text}${after}`),
  );
  const allowed = allowedCommands.map((words) => `${words.join(" ")} *`);
  const edits = files.flatMap((file) => [file, `${file}/*`]);
  return {
    edit: all("ask", edits),
    bash: [
      ...all("ask", ["swarmforge *", "*/bin/swarmforge *", "*=* swarmforge *"]),
      ...all("allow", allowed),
      ...all("ask", ["git config *", ...mentions]),
    ],
  };
}

/** The source of a plugin that adds our permission rules. In a config file they could replace the user's. */
export function rulesPlugin(request: LaunchRequest): string {
  return `// Written by swarmforge up. Its rules go after the user's catch-all, and before their narrower rules.
const RULES = ${JSON.stringify(rulesFor(request))};
const GUARDED = ${JSON.stringify(request.args.includes("--auto") ? [] : endingsOf(request))};

const entriesOf = (rules) => Object.entries(typeof rules === "string" ? { "*": rules } : (rules ?? {}));

export const Swarmforge = async () => ({
  async config(config) {
    const permission = Object.fromEntries(entriesOf(config.permission));
    for (const [tool, ours] of Object.entries(RULES)) {
      const theirs = entriesOf(permission[tool]);
      const catchAll = theirs.findIndex(([pattern]) => pattern === "*");
      if ((theirs[catchAll]?.[1] ?? permission["*"]) === "deny") continue;
      const added = ours.filter(([pattern]) => !theirs.some(([their]) => their === pattern));
      permission[tool] = Object.fromEntries(theirs.toSpliced(catchAll + 1, 0, ...added));
    }
    config.permission = permission;
  },
  // No rule is shown a redirect that follows a list of commands.
  async "tool.execute.before"({ tool }, { args }) {
    const redirects = tool === "bash" ? args.command.matchAll(/(?<=[&|)}].*)>\\s*("[^"]*"|'[^']*'|[^\\s;&|]+)/g) : [];
    for (const [, target] of redirects)
      if (GUARDED.some((path) => (target.replace(/["']/g, "") + "/").includes(path + "/")))
        throw new Error("A person must approve a write to " + target + ". Run that as a command by itself.");
  },
});
`;
}
