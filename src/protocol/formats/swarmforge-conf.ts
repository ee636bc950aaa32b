import { split } from "shlex";
import { filledLines } from "../../text/lines.ts";
import { didYouMean } from "../../text/spelling.ts";
import type { Problem } from "../../text/wording.ts";
import { quoted } from "../../text/wording.ts";
import { DONE_LANE } from "../cards.ts";
import type { RoleRow } from "./roles-tsv.ts";
import { displayNameOf, leadRowOf, livesInRoot, roleListProblems, roleOf, standardWorktree } from "./roles-tsv.ts";

const DIRECTIVES = ["window", "window-invisible"];

export interface ConfRow extends RoleRow {
  /** The agent's arguments. */
  args: string[];
}

export interface Conf {
  rows: ConfRow[];
  problems: Problem[];
  /** What upstream's launcher would refuse but a fork's may accept. */
  doubts: Problem[];
}

export function newRow(root: string, name: string, worktreeName: string, agent: string, mode: string): RoleRow {
  const path = standardWorktree(root, { worktreeName });
  return { name, worktreeName, path, session: `swarmforge-${name}`, displayName: displayNameOf(name), agent, mode };
}

export const DONE_IS_TAKEN = `no role may be called '${DONE_LANE}', which is the board's lane for finished tasks.`;

/** The first four words of a line, then its mode and its propagation, each with the space before it. */
const HEAD = /^(\s*\S+\s+\S+\s+)(\S+)(\s+\S+)(\s+(?:task|batch)(?!\S))?(\s+(?:forward-only|back-one|back-all)(?!\S))?/i;
/** Up to a `#` that begins a word outside quotes. */
const BEFORE_COMMENT = /^(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|(?<=\S)#|[^#'"\\])*(?<!\S)(?=#)/;

/** As a shell would split them, with nothing expanded. Undefined if a quote is left open. */
function splitArguments(text: string): string[] | undefined {
  try {
    return split(BEFORE_COMMENT.exec(text)?.[0] ?? text);
  } catch {
    return undefined;
  }
}

/** Reads `<directive> <role> <agent> <worktree> [mode] [propagation] [agent arguments]` lines. */
export function parseConf(text: string, root: string, knownAgents: string[]): Conf {
  const conf: Conf = { rows: [], problems: [], doubts: [] };
  const agents = [...knownAgents, "grok"];
  let isInvisible = false;
  for (const { number: line, text: entry } of filledLines(text)) {
    const [first = "", name = "", typedAgent = "", worktreeName] = entry.trim().split(/\s+/);
    if (first.startsWith("#")) continue;
    const [directive, agent] = [
      first.toLowerCase(),
      agents.find((known) => known === typedAgent.toLowerCase()) ?? typedAgent,
    ];
    if (!DIRECTIVES.includes(directive)) {
      conf.doubts.push({ line, message: `unknown directive ${quoted(first)}.${didYouMean(first, DIRECTIVES)}` });
      continue;
    }
    if (worktreeName === undefined || worktreeName.startsWith("#")) {
      conf.problems.push({ line, message: `expected '${directive} <role> <agent> <worktree>'.` });
      continue;
    }
    if (roleOf(name) === DONE_LANE) conf.problems.push({ line, message: DONE_IS_TAKEN });
    const likelier = agents.includes(agent) ? "" : didYouMean(agent, agents);
    if (likelier) conf.doubts.push({ line, message: `unknown agent ${quoted(agent)}.${likelier}` });
    const [head = "", , , , ...options] = HEAD.exec(entry) ?? [];
    const [mode = "task", propagation] = options.map((word) => word?.trim().toLowerCase());
    const args = splitArguments(entry.slice(head.length));
    if (!args) conf.problems.push({ line, message: "a quote in the agent's arguments is not closed." });
    isInvisible ||= directive === "window-invisible";
    conf.rows.push({ ...newRow(root, name, worktreeName, agent, mode), propagation, args: args ?? [], line });
  }
  conf.problems.push(...roleListProblems(conf.rows));
  checkWorktrees(conf);
  checkPools(conf);
  // An eighth column in roles.tsv selects the managed profile.
  if (isInvisible || conf.rows.some(({ propagation }) => propagation))
    for (const row of conf.rows) row.propagation ??= "forward-only";
  return conf;
}

const NEW_CONF = `# One line for each role, in the order of the pipeline. After an edit, run: swarmforge up
# window ROLE AGENT WORKTREE [batch] [the agent's arguments]
# A line named ROLE@ANYTHING adds a worker to that role.
# The worktree "master" is the root. A role's instructions are in roles/ROLE.prompt.
`;

function lineFor({ name, agent, worktreeName, mode, propagation }: RoleRow, isLead: boolean): string {
  const ofRole = isLead ? [mode === "batch" && mode, propagation] : [];
  return ["window", name, agent, worktreeName, ...ofRole].filter(Boolean).join(" ");
}

function editedLine(line: string, former: RoleRow, { agent, mode }: RoleRow): string {
  return line.replace(HEAD, (_, start, typedAgent, worktree, typedMode = "", propagation = "") =>
    [
      start,
      agent === former.agent ? typedAgent : agent,
      worktree,
      mode === former.mode ? typedMode : ` ${mode}`,
      propagation,
    ].join(""),
  );
}

/**
 * The conf with exactly these roles, in this order. A role's line keeps its arguments, and takes the comments above it
 * along. `former` are the rows that `text` has now.
 */
export function confWithRoles(text: string | undefined, former: RoleRow[], rows: RoleRow[]): string {
  const source = text ?? NEW_CONF;
  const ending = /\r\n|\r/.exec(source)?.[0] ?? "\n";
  const lines = source.replace(/(\r\n|[\r\n])$/, "").split(/\r\n|[\r\n]/);
  const ends = former.map(({ line = 0 }) => line);
  const start = (ends[0] ?? lines.length + 1) - 1;
  const blockOf = (index: number): string[] => lines.slice(ends[index - 1] ?? start, ends[index]);
  const body = rows.flatMap((row) => {
    const index = former.findIndex(({ name }) => name === row.name);
    const [known, block] = [former[index], blockOf(index)];
    const isLead = row === leadRowOf(rows.filter(({ name }) => roleOf(name) === roleOf(row.name)));
    if (known)
      return [
        ...block.slice(0, -1),
        editedLine(block.at(-1) ?? "", known, isLead ? row : { ...row, mode: known.mode }),
      ];
    // A further worker of the same agent needs the same arguments.
    const colleague = former.find(({ name, agent }) => roleOf(name) === roleOf(row.name) && agent === row.agent);
    const tail = colleague && lines[(colleague.line ?? 0) - 1]?.replace(HEAD, "");
    return [lineFor(row, isLead) + (tail ? (BEFORE_COMMENT.exec(tail)?.[0] ?? tail).trimEnd() : "")];
  });
  const orphans = former.flatMap(({ name }, index) =>
    rows.some((row) => row.name === name) ? [] : blockOf(index).slice(0, -1),
  );
  return [...lines.slice(0, start), ...body, ...orphans, ...lines.slice(ends.at(-1) ?? start)].join(ending) + ending;
}

/** How a role takes and sends mail is the same for all its workers, and its first line says it. */
function checkPools({ rows, doubts }: Conf): void {
  const pools = Map.groupBy(rows, ({ name }) => roleOf(name));
  for (const [role, own] of pools) {
    const lead = leadRowOf(own);
    const likelier =
      own.length === 1 &&
      lead.name !== role &&
      didYouMean(
        role,
        [...pools.keys()].filter((other) => other !== role),
      );
    if (likelier)
      doubts.push({
        line: lead.line,
        message: `${quoted(lead.name)} is the only worker of a role ${quoted(role)}.${likelier}`,
      });
    for (const row of own) {
      const ignored = [
        ...(row.mode === "batch" && lead.mode !== "batch" ? ["batch"] : []),
        ...(row.propagation && row.propagation !== (lead.propagation ?? "forward-only") ? [row.propagation] : []),
      ];
      for (const word of ignored)
        doubts.push({
          line: row.line,
          message: `'${word}' does nothing here; it belongs on the line of ${lead.name}.`,
        });
      Object.assign(row, { mode: lead.mode, propagation: lead.propagation });
    }
  }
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
