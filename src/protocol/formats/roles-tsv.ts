import { filledLines, tabbedCells } from "../../text/lines.ts";
import type { Problem } from "../../text/wording.ts";
import { quoted } from "../../text/wording.ts";

export const ROLE_LIMIT = 256;
export const RECEIVE_MODES = ["task", "batch"] as const;
export type ReceiveMode = (typeof RECEIVE_MODES)[number];
export const PROPAGATIONS = ["forward-only", "back-one", "back-all"] as const;

/** One row of roles.tsv, and one worker. The order of the roles' first rows is the pipeline's. */
export interface RoleRow {
  /** `ROLE`, or `ROLE@ANYTHING` for a further worker. */
  name: string;
  worktreeName: string;
  /** As written: absolute, or relative to the root. */
  path: string;
  session: string;
  displayName: string;
  agent: string;
  /** As written, in lower case. A bad one stops only this role's claims. */
  mode: string;
  /** The eighth column, if there is one. */
  propagation?: string;
  line?: number;
}

export function roleOf(worker: string): string {
  return worker.includes("@") ? worker.slice(0, worker.indexOf("@")) : worker;
}

function workerNameProblem(name: string): string | undefined {
  const own = name.slice(roleOf(name).length);
  // It becomes part of a branch's name, and of file names.
  const isFit = own === "" || (own.length <= 33 && /^@[\w-]+(\.[\w-]+)*$/.test(own) && !/\.(lock|handoff)$/.test(own));
  return isFit
    ? roleNameProblem(roleOf(name))
    : `in ${quoted(name)}, the '@' must be followed by 1 to 32 letters, digits, '-', '_' or inner dots.`;
}

export function roleNameProblem(name: string): string | undefined {
  if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(name)) {
    return `role name ${quoted(name)} must be 1 to 64 letters, digits, '-' or '_', starting with a letter or digit.`;
  }
  // Inside a file name a role stands between underscores, which would complete these words.
  if (/_(from|to)(_|$)/.test(name)) return `role name ${quoted(name)} may not contain '_from_' or '_to_'.`;
  return undefined;
}

function worktreeNameProblem(name: string): string | undefined {
  const unsafe = name === "." || name === ".." || /^-|[/\p{Cc}]/u.test(name);
  return unsafe ? `worktree name ${quoted(name)} must be a plain folder name.` : undefined;
}

/** Of one role's rows, the one that has its name, or else the first. */
export function leadRowOf<R extends RoleRow>(own: R[]): R {
  return own.find(({ name }) => !name.includes("@")) ?? (own[0] as R);
}

export function livesInRoot(row: Pick<RoleRow, "worktreeName">): boolean {
  return row.worktreeName === "master" || row.worktreeName === "none";
}

/** Where the launcher puts a role's worktree. */
export function standardWorktree(root: string, row: Pick<RoleRow, "worktreeName">): string {
  return livesInRoot(row) ? root : `${root}/.worktrees/${row.worktreeName}`;
}

export function branchOf({ worktreeName }: Pick<RoleRow, "worktreeName">): string {
  return `swarmforge-${worktreeName}`;
}

export function displayNameOf(role: string): string {
  return role
    .replace(/[^-]+/g, (word) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase())
    .replaceAll("-", " ");
}

/** The problems that any list of roles can have, wherever it was written. */
export function roleListProblems(rows: RoleRow[]): Problem[] {
  if (rows.length > ROLE_LIMIT) return [{ message: `it lists ${rows.length} workers; the limit is ${ROLE_LIMIT}.` }];
  const seen = new Set<string>();
  const pools = new Set(rows.flatMap(({ name }) => (name.includes("@") ? roleOf(name) : [])));
  const homes = pools.size > 0 ? Map.groupBy(rows, (row) => standardWorktree("", row)).values() : [];
  const sharers = new Set([...homes].flatMap((own) => (own.length > 1 ? own.map(({ name }) => name) : [])));
  const crowded = (name: string): string | undefined =>
    sharers.has(name) && pools.has(roleOf(name)) && rows.filter((row) => row.name === name).length === 1
      ? `${quoted(name)} shares its worktree, but in a role with several workers each needs its own.`
      : undefined;
  return rows.flatMap(({ name, worktreeName, line }) => {
    const repeated = seen.has(name) ? `role '${name}' is listed twice.` : undefined;
    seen.add(name);
    const message = workerNameProblem(name) ?? worktreeNameProblem(worktreeName) ?? repeated ?? crowded(name);
    return message ? [{ line, message }] : [];
  });
}

export function parseRoles(text: string): { rows: RoleRow[]; problems: Problem[] } {
  const rows: RoleRow[] = [];
  const problems: Problem[] = [];
  for (const { number: line, text: row } of filledLines(text)) {
    if (row.trimStart().startsWith("#")) continue;
    const cells = tabbedCells(row.trim());
    const [name = "", worktreeName, path, session, displayName, agent = "", mode, propagation] = cells;
    if (rows.length === 0 && /^role$/i.test(name) && /^worktree/i.test(worktreeName ?? "")) continue;
    if (!worktreeName || !path) {
      problems.push({ line, message: "a row needs a role, a worktree name and a worktree path, separated by tabs." });
      continue;
    }
    rows.push({
      name,
      worktreeName,
      path,
      session: session || `swarmforge-${name}`,
      displayName: displayName || name,
      agent,
      mode: mode?.toLowerCase() || "task",
      propagation: propagation?.toLowerCase(),
      line,
    });
  }
  if (rows.length + problems.length === 0) problems.push({ message: "it lists no roles." });
  return { rows, problems: [...problems, ...roleListProblems(rows)] };
}

export function renderRoles(rows: RoleRow[]): string {
  const cells = (row: RoleRow): (string | undefined)[] => [
    ...[row.name, row.worktreeName, row.path, row.session, row.displayName, row.agent, row.mode],
    ...(row.propagation === undefined ? [] : [row.propagation]),
  ];
  return rows.map((row) => `${cells(row).join("\t")}\n`).join("");
}

export interface Named {
  name: string;
}

/** The role or worker of that name, or the only one that differs from it in letter case alone. */
export function findNamed<T extends Named>(all: T[], name: string | undefined): T | undefined {
  const exact = all.find((item) => item.name === name);
  if (exact || name === undefined) return exact;
  const alike = all.filter((item) => item.name.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}
