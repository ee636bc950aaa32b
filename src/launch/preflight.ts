// All that `up` needs, checked before it changes anything.

import { AgentWatch } from "../agents/watch.ts";
import { existingProject } from "../install/init.ts";
import { planRoles, readConf } from "../install/plan-roles.ts";
import { NO_COMMIT } from "../install/worktree.ts";
import { refuseLent } from "../project/acting-worker.ts";
import type { Context } from "../project/context.ts";
import { CONF_PATH, CONSTITUTION_PATH, isUpstreamProject, rolePromptPath, sourceRoot } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { tmuxSocketOf } from "../project/project.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { findNamed, roleOf } from "../protocol/formats/roles-tsv.ts";
import type { Conf, ConfRow } from "../protocol/formats/swarmforge-conf.ts";
import { upstreamDaemonPid } from "../store/daemon-info.ts";
import { Desk } from "../store/desk.ts";
import { runChild } from "../system/child.ts";
import { Failure } from "../system/failure.ts";
import { exists, MIB, readTextFile } from "../system/fs/read.ts";
import { resolveCommit } from "../system/git/commits.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import type { Checkout } from "../system/git/run.ts";
import { findProgram } from "../system/programs.ts";
import { didYouMean } from "../text/spelling.ts";
import { describeProblem, quoted } from "../text/wording.ts";
import { privateSocket } from "./server.ts";

/** A prompt is one argument of the agent's command, and Linux allows an argument 128 KiB. */
const PROMPT_LIMIT = 100 * 1024;
const OLDEST_TMUX = 3.2;

async function tmuxProblems({ folder, env }: Checkout): Promise<string[]> {
  if (!findProgram("tmux", env, folder)) return [`tmux is not on PATH. Install version ${OLDEST_TMUX} or later.`];
  const version = /\d+\.\d/.exec((await runChild("tmux", ["-V"], { env, deadlineMs: 3000 })).stdout)?.[0];
  return Number(version) < OLDEST_TMUX ? [`tmux is version ${version}. Install ${OLDEST_TMUX} or later.`] : [];
}

function gitProblems(checkout: Checkout): string[] {
  if (!gitFolderOf(checkout.folder)) return [];
  if (!findProgram("git", checkout.env, checkout.folder)) return ["git is not on PATH. Install it."];
  return failing(() => {
    if (!resolveCommit(checkout, "HEAD"))
      throw new Failure("environment", "no-head", `There can be no worktrees, as ${NO_COMMIT}`);
  });
}

function promptProblems(root: string, path: string, remedy: string): string[] {
  const file = readTextFile(`${sourceRoot(root)}/${path}`, MIB, "follow");
  if (!file) return [`${path} is missing. ${remedy}`];
  if (file.defect !== undefined || file.text.includes("\0")) return [`${path} ${file.defect ?? "is not text"}.`];
  return file.stats.size > PROMPT_LIMIT
    ? [`${path} is larger than 100 KiB. Move some of it to a file that it names.`]
    : [];
}

function agentProblems({ folder, env }: Checkout, rows: RoleRow[]): string[] {
  const conf = sourceRoot(folder) === folder ? CONF_PATH : `${CONF_PATH} at home`;
  const missing = rows.filter(({ agent }) => !findProgram(agent, env, folder));
  return [...Map.groupBy(missing, ({ agent }) => agent)].map(
    ([agent, users]) =>
      `${quoted(agent)}, the agent of ${users.map(({ name }) => name).join(", ")}, is ${agent.includes("/") ? "no executable file" : "not on PATH"}. Install it, or name another in ${conf}.`,
  );
}

/** A second agent in a worktree would take the first one's work. */
async function rivalProblems(context: Context): Promise<string[]> {
  const { project, env } = context;
  const pid = await upstreamDaemonPid(project.root);
  const daemon = pid === undefined ? [] : [`Upstream's daemon is running (pid ${pid}). Shut that swarm down first.`];
  const socket = tmuxSocketOf(project);
  if (!socket || socket === privateSocket(project.root, env)) return daemon;
  const sightings = await new AgentWatch({}, false).look(context, project.workers);
  const rivals = sightings.flatMap(({ worker, target }) => (target ? worker.name : []));
  const wasMoved = rivals.some((name) => Desk.of(project.root, name).launchedFrom(project.root) !== undefined);
  const text = `Agents that up did not start${wasMoved ? " from here" : ""} are running for ${rivals.join(", ")}, on the tmux server at ${socket}. End them first${wasMoved ? ": swarmforge down" : "."}`;
  return rivals.length > 0 ? [...daemon, text] : daemon;
}

function failing(check: () => unknown): string[] {
  try {
    check();
    return [];
  } catch (error) {
    if (error instanceof Failure) return [error.message.replaceAll("\n- ", "\n  ")];
    throw error;
  }
}

/** Gives the conf's rows for these workers, or for all without `names`. Fails with one list of all that is missing. */
export async function preflight(checkout: Checkout, names: string[]): Promise<ConfRow[]> {
  const root = checkout.folder;
  let [conf, existing]: [Conf | undefined, Project | undefined] = [undefined, undefined];
  const problems = [
    ...failing(() => (conf = readConf(root))),
    ...failing(() => (existing = existingProject(checkout))),
  ];
  const { rows: all = [], problems: inConf = [] }: Partial<Conf> = conf ?? {};
  if (!exists(`${sourceRoot(root)}/${CONF_PATH}`))
    problems.push(`There is no ${CONF_PATH} in ${root}. Run: swarmforge init${existing ? "" : " ROLE..."}`);
  problems.push(...inConf.map((problem) => `${CONF_PATH}: ${describeProblem(problem)}`));
  if (problems.length === 0) problems.push(...failing(() => planRoles(checkout, existing, [])));

  const known = all.map(({ name }) => name);
  const strangers = all.length > 0 ? names.filter((name) => !findNamed(all, name)) : [];
  problems.push(...strangers.map((name) => `The conf has no worker ${quoted(name)}.${didYouMean(name, known)}`));
  const lent = (existing as Project | undefined)?.workers.filter(({ machine }) => machine) ?? [];
  problems.push(
    ...names.flatMap((name) => findNamed(lent, name) ?? []).flatMap((worker) => failing(() => refuseLent(worker))),
  );
  const rows = all.filter(
    (row) =>
      !lent.some(({ name }) => name === row.name) &&
      (names.length === 0 || names.some((name) => findNamed(all, name) === row)),
  );
  const isUpstream = isUpstreamProject(root);
  const remedy = isUpstream ? "Write it." : "To write a starter, run: swarmforge init";
  problems.push(
    ...(await tmuxProblems(checkout)),
    ...gitProblems(checkout),
    ...agentProblems(checkout, rows),
    ...(isUpstream ? promptProblems(root, CONSTITUTION_PATH, remedy) : []),
    ...[...new Set(rows.map(({ name }) => roleOf(name)))].flatMap((role) =>
      promptProblems(root, rolePromptPath(role), remedy),
    ),
    ...(existing ? await rivalProblems({ project: existing, env: checkout.env }) : []),
  );
  if (problems.length === 0) return rows;
  const list = problems.map((problem) => `\n- ${problem}`).join("");
  throw new Failure("environment", "not-ready", `Nothing was started:${list}`, { problems });
}
