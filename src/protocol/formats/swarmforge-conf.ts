import { filledLines } from "../../text/lines.ts";
import { didYouMean, isOneOf } from "../../text/spelling.ts";
import type { Problem } from "../../text/wording.ts";
import { quoted } from "../../text/wording.ts";
import type { RoleRow } from "./roles-tsv.ts";
import {
  displayNameOf,
  livesInRoot,
  PROPAGATIONS,
  RECEIVE_MODES,
  roleListProblems,
  standardWorktree,
} from "./roles-tsv.ts";

export const CONF_PATH = "swarmforge/swarmforge.conf";
const DIRECTIVES = ["window", "window-invisible"];
const AGENTS = ["claude", "codex", "copilot", "grok"];

export interface Conf {
  rows: RoleRow[];
  problems: Problem[];
  /** What upstream's launcher would refuse but a fork's may accept. */
  doubts: Problem[];
}

export function newRow(root: string, name: string, worktreeName: string, agent: string, mode: string): RoleRow {
  const path = standardWorktree(root, { worktreeName });
  return { name, worktreeName, path, session: `swarmforge-${name}`, displayName: displayNameOf(name), agent, mode };
}

/** Reads the launcher's `<directive> <role> <agent> <worktree> [mode] [propagation] [agent arguments]` lines. */
export function parseConf(text: string, root: string): Conf {
  const conf: Conf = { rows: [], problems: [], doubts: [] };
  let september = false;
  for (const { number: line, text: entry } of filledLines(text)) {
    const [first = "", name = "", typedAgent = "", worktreeName, ...rest] = entry.trim().split(/\s+/);
    if (first.startsWith("#")) continue;
    const [directive, agent] = [first.toLowerCase(), typedAgent.toLowerCase()];
    if (!DIRECTIVES.includes(directive)) {
      conf.doubts.push({ line, message: `unknown directive ${quoted(first)}.${didYouMean(first, DIRECTIVES)}` });
      continue;
    }
    if (worktreeName === undefined || worktreeName.startsWith("#")) {
      conf.problems.push({ line, message: `expected '${directive} <role> <agent> <worktree>'.` });
      continue;
    }
    if (!AGENTS.includes(agent)) {
      conf.doubts.push({ line, message: `unknown agent ${quoted(agent)}.${didYouMean(agent, AGENTS)}` });
    }
    const options = rest.map((word) => word.toLowerCase());
    const mode = isOneOf(RECEIVE_MODES, options[0]) ? options.shift() : undefined;
    const propagation = isOneOf(PROPAGATIONS, options[0]) ? options[0] : undefined;
    september ||= propagation !== undefined || directive === "window-invisible";
    conf.rows.push({ ...newRow(root, name, worktreeName, agent, mode ?? "task"), propagation, line });
  }
  // The eighth column is what marks a project as September's.
  if (september) for (const row of conf.rows) row.propagation ??= "forward-only";
  conf.problems.push(...roleListProblems(conf.rows));
  checkWorktrees(conf);
  return conf;
}

function checkWorktrees({ rows, problems, doubts }: Conf): void {
  if (rows.length === 0) {
    if (problems.length === 0) problems.push({ message: "it lists no roles." });
    return;
  }
  const taken = new Set<string>();
  for (const row of rows) {
    const { line, worktreeName } = row;
    if (taken.has(worktreeName) && worktreeName !== "none") {
      (livesInRoot(row) ? doubts : problems).push({ line, message: `worktree ${quoted(worktreeName)} is used twice.` });
    }
    taken.add(worktreeName);
  }
  if (!taken.has("master")) doubts.push({ message: "no role has the worktree 'master'." });
}
