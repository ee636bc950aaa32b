// With --policy, Gemini drops the policies that it would have loaded. These are they, to be named again.

import type { Environment } from "../../system/child.ts";
import { bestEffort, usageError } from "../../system/failure.ts";
import { folderOf } from "../../system/fs/paths.ts";
import { readText } from "../../system/fs/read.ts";
import { quoted } from "../../text/wording.ts";

/** Gemini expands the tilde, to GEMINI_CLI_HOME where that is set. */
const USUAL_FOLDER = "~/.gemini/policies";
const SYSTEM_FOLDER = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";
const STRING_OR_COMMENT = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[\s\S]*?\*\//g;

/** Gemini itself reports a file that it cannot read. */
function settingsIn(path: string): Record<string, unknown> {
  return { ...bestEffort(() => JSON.parse(readText(path)?.replace(STRING_OR_COMMENT, "$1") ?? "{}")) };
}

/** The rule for the nearest folder decides. */
function isTrusted(worktree: string, rules: Record<string, unknown>): boolean {
  const [, level] =
    Object.entries(rules)
      .filter(([path, rule]) => `${worktree}/`.startsWith(`${rule === "TRUST_PARENT" ? folderOf(path) : path}/`))
      .toSorted(([a], [b]) => b.length - a.length)[0] ?? [];
  return level === "TRUST_FOLDER" || level === "TRUST_PARENT";
}

function policyPathsIn(file: string, env: Environment): string[] {
  const { policyPaths } = settingsIn(file);
  return (Array.isArray(policyPaths) ? policyPaths : []).map((entry) => {
    const path = env.GEMINI_CLI_HOME ? String(entry) : String(entry).replace(/^\$(HOME|\{HOME\})\//, "~/");
    // A flag is split at commas, and the environment's values must stay off command lines.
    if (!/,|\$[\w{]/.test(path)) return path;
    throw usageError(
      `The policy path ${quoted(path)} in ${file} cannot be passed to Gemini. Write it without a comma or a variable.`,
    );
  });
}

export function userPolicies(worktree: string, env: Environment): string[] {
  const home = `${env.GEMINI_CLI_HOME || env.HOME}/.gemini`;
  const system = env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || `${SYSTEM_FOLDER}/settings.json`;
  const trust = settingsIn(env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || `${home}/trustedFolders.json`);
  const files = [
    env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || `${folderOf(system)}/system-defaults.json`,
    `${home}/settings.json`,
    ...(env.GEMINI_CLI_TRUST_WORKSPACE === "true" || isTrusted(worktree, trust)
      ? [`${worktree}/.gemini/settings.json`]
      : []),
    system,
  ];
  const named = new Set(files.flatMap((file) => policyPathsIn(file, env)));
  return named.size > 0 ? [...named] : [USUAL_FOLDER];
}
