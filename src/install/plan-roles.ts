// Which roles a project is to have: from `init`'s arguments, the conf and the table as they stand.

import { KNOWN_AGENTS } from "../agents/adapters.ts";
import { CONF_PATH, sourceRoot, statePath } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { assembleProject, readConfig, refuseProblems, whyStaysHome } from "../project/project.ts";
import { isRootWorker } from "../project/roles.ts";
import { DONE_LANE } from "../protocol/cards.ts";
import { gateProblems } from "../protocol/formats/config-json.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { leadRowOf, livesInRoot, ROLE_LIMIT, roleListProblems, roleOf } from "../protocol/formats/roles-tsv.ts";
import type { Conf } from "../protocol/formats/swarmforge-conf.ts";
import { confWithRoles, DONE_IS_TAKEN, newRow, parseConf } from "../protocol/formats/swarmforge-conf.ts";
import { Failure } from "../system/failure.ts";
import { readText } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/run.ts";
import { findProgram } from "../system/programs.ts";
import { quoted } from "../text/wording.ts";
import { refuseStranding } from "./change-roles.ts";

export interface RolePlan {
  rows: RoleRow[];
  /** The conf's new text, where it must change. */
  conf?: string;
  notices: string[];
}

const usage = (message: string): Failure => new Failure("usage", "bad-roles", message);

const rolesIn = (rows: RoleRow[]): Set<string> => new Set(rows.map(({ name }) => roleOf(name)));

export function readConf(root: string): (Conf & { text: string }) | undefined {
  const text = readText(`${sourceRoot(root)}/${CONF_PATH}`);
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
  if (existing?.placement.joined) {
    if (specs.length > 0 || agent !== undefined)
      throw usage("This machine gets its roles and agents from the conf at home.");
    return { rows: existing.rows, notices: [] };
  }
  const [conf, table] = [readConf(root), existing?.rows ?? []];
  refuseProblems(`${root}/${CONF_PATH}`, conf?.problems ?? []);
  if (agent !== undefined && !/^[^\s#\p{Cc}]+$/u.test(agent))
    throw usage(`--agent takes a program's name; got ${quoted(agent)}. Its arguments go in ${CONF_PATH}.`);
  if (!conf && !existing && specs.length === 0)
    throw usage(
      `Name the roles, as in: swarmforge init planner coder reviewer. There is no ${root}/${CONF_PATH} to read them from.`,
    );

  const stated = conf ? conf.rows.map((row) => withTable(row, table)) : table;
  const known = [...stated, ...table.filter(({ name }) => !stated.some((row) => roleOf(row.name) === roleOf(name)))];
  const named = specs.length > 0 ? rowsFromSpecs(root, specs, known) : stated;
  // Where roles are added, the agent is meant for them. Otherwise it is meant for all.
  const isAdding = named.some((row) => row.agent === "");
  const usual = agent ?? KNOWN_AGENTS.find((name) => findProgram(name, checkout.env, root)) ?? "claude";
  const colleagues = (row: RoleRow): string | undefined =>
    named.find((other) => other.agent && roleOf(other.name) === roleOf(row.name))?.agent;
  const rows = named.map((row) => ({
    ...row,
    agent: (isAdding ? row.agent : agent) || row.agent || (agent ?? colleagues(row) ?? usual),
  }));
  const omitted = [...rolesIn(stated).difference(rolesIn(rows))];
  if (omitted.length > 0) {
    const message = `This would drop ${omitted.join(", ")} from ${CONF_PATH}. Name every role, or edit that file and run: swarmforge init`;
    throw new Failure("refused", "roles-differ", message);
  }

  const master = existing?.workers.find(isRootWorker);
  if (master && !rows.some(({ worktreeName }) => worktreeName === "master")) {
    const message = `Without ${master.name} no worker would be in the root, where tasks start and are merged. In ${CONF_PATH}, give one the worktree 'master'.`;
    throw new Failure("refused", "roles-differ", message);
  }
  const next = existing && assembleProject(root, rows, existing.config, checkout.env);
  if (existing && next) refuseStranding(existing, next);
  for (const worker of next?.workers ?? []) {
    const why = next && worker.machine && whyStaysHome(next, worker);
    const message = `${worker.name} is lent, which no worker can be that ${why}. First run: swarmforge hub revoke ${worker.machine}`;
    if (why) throw new Failure("refused", "not-lendable", message);
  }
  refuseProblems(statePath(root, "config"), gateProblems(readConfig(root).config, rows));
  const notices = (conf?.doubts ?? []).map(({ line, message }) => `${CONF_PATH}${line ? `:${line}` : ""}: ${message}`);
  for (const { name, line = 0 } of conf?.rows.filter((row) => !rows.some((kept) => kept.name === row.name)) ?? [])
    notices.push(`${name} is removed. Its line was: ${conf?.text.split(/\r\n|[\r\n]/)[line - 1]}`);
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

/** Roles that exist keep their rows, but for a mode or a number of workers that is spelled out. New rows have no agent yet. */
function rowsFromSpecs(root: string, specs: string[], existing: RoleRow[]): RoleRow[] {
  const hasMaster = existing.some(
    ({ name, worktreeName }) => worktreeName === "master" && specs.some((spec) => spec.split(":")[0] === roleOf(name)),
  );
  const rows = specs.flatMap((spec, index) => {
    const [, role = "", count, typedMode] = /^([^:@]*)(?::(\d+))?(?::(task|batch))?$/.exec(spec) ?? [];
    if (role === "")
      throw usage(`Write a role as NAME, NAME:3 for three workers, or either with :batch; got ${quoted(spec)}.`);
    if (role === DONE_LANE) throw usage(`Choose another name: ${DONE_IS_TAKEN}`);
    const known = existing.filter(({ name }) => roleOf(name) === role);
    const wanted = count === undefined ? known.length || 1 : Number(count);
    if (wanted < 1 || wanted > ROLE_LIMIT) throw usage(`A role has 1 to ${ROLE_LIMIT} workers; got ${quoted(spec)}.`);
    const lead = known.length > 0 ? leadRowOf(known) : undefined;
    const [mode, propagation] = [
      typedMode ?? lead?.mode ?? "task",
      lead?.propagation ?? (existing[0]?.propagation && "forward-only"),
    ];
    // When a pool shrinks, the worker that has its queue stays.
    const kept = known
      .toSorted((a, b) => Number(b === lead || livesInRoot(b)) - Number(a === lead || livesInRoot(a)))
      .slice(0, wanted);
    const own = known.filter((row) => kept.includes(row)).map((row): RoleRow => ({ ...row, mode }));
    for (let number = lead ? 2 : 1; own.length < wanted; number++) {
      const name = number === 1 ? role : `${role}@${number}`;
      if (
        existing.some((row) => (row.name === name && known.includes(row)) || (number > 1 && row.worktreeName === name))
      )
        continue;
      // As worktree names these two mean the root.
      const folder = livesInRoot({ worktreeName: name }) ? `${name}-role` : name;
      own.push({
        ...newRow(root, name, number === 1 && index === 0 && !hasMaster ? "master" : folder, "", mode),
        propagation,
      });
    }
    return own;
  });
  const [problem] = roleListProblems(rows);
  if (problem) throw usage(`Cannot use these roles: ${problem.message}`);
  const folders = rows.filter((row) => !livesInRoot(row)).map((row) => row.worktreeName.toLowerCase());
  if (rows.some(({ agent }) => agent === "") && new Set(folders).size < folders.length)
    throw usage("Two roles would get worktrees whose names differ at most in letter case. Rename one.");
  return rows;
}
