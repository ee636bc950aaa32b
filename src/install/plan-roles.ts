// Which roles a project is to have: from `init`'s arguments, the conf and the table as they stand.

import { KNOWN_AGENTS } from "../agents/adapters.ts";
import { CONF_PATH } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { refuseProblems } from "../project/project.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { livesInRoot, roleListProblems } from "../protocol/formats/roles-tsv.ts";
import type { Conf } from "../protocol/formats/swarmforge-conf.ts";
import { confWithRoles, newRow, parseConf } from "../protocol/formats/swarmforge-conf.ts";
import { waitingNames } from "../store/mail/inbox.ts";
import { scanOutboxes } from "../store/mail/outboxes.ts";
import { currentWork } from "../store/mail/work.ts";
import { Failure } from "../system/failure.ts";
import { readText } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/run.ts";
import { findProgram } from "../system/programs.ts";
import { quoted } from "../text/wording.ts";

export interface RolePlan {
  rows: RoleRow[];
  /** The conf's new text, where it must change. */
  conf?: string;
  notices: string[];
}

const usage = (message: string): Failure => new Failure("usage", "bad-roles", message);

export function readConf(root: string): (Conf & { text: string }) | undefined {
  const text = readText(`${root}/${CONF_PATH}`);
  return text === undefined ? undefined : { ...parseConf(text, root, KNOWN_AGENTS), text };
}

/** `specs` are `ROLE[:N][:batch]`. Without them the conf decides, or else the table. */
export function planRoles(
  checkout: Checkout,
  existing: Project | undefined,
  specs: string[],
  agent?: string,
): RolePlan {
  const root = checkout.folder;
  const [conf, table] = [readConf(root), existing?.rows ?? []];
  refuseProblems(`${root}/${CONF_PATH}`, conf?.problems ?? []);
  if (agent !== undefined && !/^[^\s#\p{Cc}]+$/u.test(agent))
    throw usage(`--agent takes a program's name; got ${quoted(agent)}. Its arguments go in ${CONF_PATH}.`);
  if (!conf && !existing && specs.length === 0)
    throw usage(
      `Name the roles, as in: swarmforge init planner coder reviewer. There is no ${root}/${CONF_PATH} to read them from.`,
    );

  const stated = conf ? conf.rows.map((row) => withTable(row, table)) : table;
  const known = [...stated, ...table.filter(({ name }) => !stated.some((row) => row.name === name))];
  const named = specs.length > 0 ? rowsFromSpecs(root, specs, known) : stated;
  // Where roles are added, the agent is meant for them. Otherwise it is meant for all.
  const isAdding = named.some((row) => row.agent === "");
  const usual = agent ?? KNOWN_AGENTS.find((name) => findProgram(name, checkout.env, root)) ?? "claude";
  const rows = named.map((row) => ({ ...row, agent: (isAdding ? row.agent : agent) || row.agent || usual }));
  if (existing) refuseStranding(existing, rows);
  const omitted = stated.flatMap(({ name }) => (rows.some((row) => row.name === name) ? [] : name));
  if (omitted.length > 0) {
    const message = `This would drop ${omitted.join(", ")} from ${CONF_PATH}. Name every role, or edit that file and run: swarmforge init`;
    throw new Failure("refused", "roles-differ", message);
  }

  const notices = (conf?.doubts ?? []).map(({ line, message }) => `${CONF_PATH}${line ? `:${line}` : ""}: ${message}`);
  const text =
    conf && specs.length === 0 && agent === undefined ? conf.text : confWithRoles(conf?.text, conf?.rows ?? [], rows);
  // A table that was edited by hand can say what a conf cannot, such as two roles in one worktree.
  const [problem] = parseConf(text, root, KNOWN_AGENTS).problems;
  if (problem) notices.push(`${CONF_PATH} was not written, as it cannot describe these roles: ${problem.message}`);
  return { rows, conf: problem || text === conf?.text ? undefined : text, notices };
}

/** The table alone knows a role's path, session and display name, and whether there is an eighth column. */
function withTable(row: RoleRow, table: RoleRow[]): RoleRow {
  const known = table.find(({ name, worktreeName }) => name === row.name && worktreeName === row.worktreeName);
  const hasColumn = table.some(({ propagation }) => propagation !== undefined);
  const propagation = row.propagation ?? (hasColumn ? "forward-only" : undefined);
  return { ...(known ?? row), agent: row.agent, mode: row.mode, propagation };
}

/** Roles that exist keep their rows, but for a mode that is spelled out. New ones have no agent yet. */
function rowsFromSpecs(root: string, specs: string[], existing: RoleRow[]): RoleRow[] {
  const hasMaster = existing.some(
    ({ name, worktreeName }) => worktreeName === "master" && specs.some((spec) => spec.split(":")[0] === name),
  );
  const rows = specs.map((spec, index): RoleRow => {
    const [, name = "", count = "1", mode] = /^([^:]*)(?::(\d+))?(?::(task|batch))?$/.exec(spec) ?? [];
    if (name === "") throw usage(`Write a role as NAME or NAME:batch; got ${quoted(spec)}.`);
    if (Number(count) !== 1) throw usage(`A role has exactly one worker in this version; got ${quoted(spec)}.`);
    const known = existing.find((row) => row.name === name);
    if (known) return { ...known, mode: mode ?? known.mode };
    // As worktree names these two mean the root.
    const own = livesInRoot({ worktreeName: name }) ? `${name}-role` : name;
    const row = newRow(root, name, index === 0 && !hasMaster ? "master" : own, "", mode ?? "task");
    return { ...row, propagation: existing[0]?.propagation && "forward-only" };
  });
  const [problem] = roleListProblems(rows);
  if (problem) throw usage(`Cannot use these roles: ${problem.message}`);
  const folders = rows.filter((row) => !livesInRoot(row)).map((row) => row.worktreeName.toLowerCase());
  if (rows.some(({ agent }) => agent === "") && new Set(folders).size < folders.length)
    throw usage("Two roles would get worktrees whose names differ at most in letter case. Rename one.");
  return rows;
}

function refuseStranding(existing: Project, rows: RoleRow[]): void {
  const stranded = existing.roles.filter((role) => {
    const [row, former] = [rows, existing.rows].map((table) => table.find(({ name }) => name === role.name));
    const live = (): unknown[][] => [
      waitingNames(role),
      role.workers.flatMap(currentWork),
      scanOutboxes([role.mailbox]).offers,
    ];
    return !row || (row.path !== former?.path && live().some((mail) => mail.length > 0));
  });
  if (stranded.length === 0) return;
  const message = `This would drop or move ${stranded.map(({ name }) => name).join(", ")} and strand their mail. Keep those roles as they are, or edit both ${CONF_PATH} and .swarmforge/roles.tsv.`;
  throw new Failure("refused", "roles-differ", message);
}
