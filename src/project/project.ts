import { resolve } from "@std/path";
import type { WakeSettings } from "../protocol/formats/config-json.ts";
import { type Config, gateProblems, parseConfig, wakeSettings } from "../protocol/formats/config-json.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { parseRoles, standardWorktree } from "../protocol/formats/roles-tsv.ts";
import type { Profile } from "../protocol/profiles.ts";
import type { Environment } from "../system/child.ts";
import { Failure } from "../system/failure.ts";
import { exists, readText, realPath } from "../system/fs/read.ts";
import { describeProblem, type Problem } from "../text/wording.ts";
import { isUpstreamProject, statePath } from "./layout.ts";
import { Mailbox, mailFolders } from "./mailbox.ts";
import { Pipeline } from "./pipeline.ts";
import type { Placement } from "./placement.ts";
import { configIn, HOME, machineOf, readPlacement } from "./placement.ts";
import { chooseProfile, upstreamScriptsOf } from "./profile-choice.ts";
import { formerLocation } from "./relocation.ts";
import type { Role, Worker } from "./roles.ts";
import { rolesOf } from "./roles.ts";

export interface Project {
  root: string;
  /** roles.tsv as it was read. */
  rows: RoleRow[];
  /** Its text then, by which a command learns that the roles have changed under it. */
  table?: string;
  placement: Placement & { text?: string };
  roles: Role[];
  /** On a machine that has joined, only its own. */
  workers: Worker[];
  pipeline: Pipeline;
  /** The root's. */
  mailbox: Mailbox;
  /** The root's first, then each other one once. */
  mailboxes: Mailbox[];
  config: Config;
  profile: Profile;
  profileReason: string;
  /** Which handoffs are held for approval. */
  approval: NonNullable<Config["approval"]>;
  /** Its agents know the commands by upstream's script names. */
  hasUpstreamScripts: boolean;
  /** Set when the project was moved or copied: a path of the original. */
  movedFrom?: string;
}

export function readRoles(root: string): ReturnType<typeof parseRoles> & { table: string } {
  const table = readText(statePath(root, "roles")) ?? "";
  return { ...parseRoles(table), table };
}

export function readConfig(root: string): ReturnType<typeof parseConfig> {
  const text = readText(statePath(root, "config"));
  return text === undefined ? { config: {}, problems: [] } : parseConfig(text);
}

export function refuseProblems(path: string, problems: Problem[]): void {
  if (problems.length === 0) return;
  const list = problems.slice(0, 20).map((problem) => `\n- ${describeProblem(problem)}`);
  throw new Failure("environment", "bad-configuration", `Correct ${path}:${list.join("")}`, { path, problems });
}

/** Fails on a broken roles.tsv or config.json. While the roles `areChanging`, the config may name the new ones. */
export function loadProject(root: string, env: Environment, areChanging: boolean = false): Project {
  const { rows, problems, table } = readRoles(root);
  refuseProblems(statePath(root, "roles"), problems);
  const { config, problems: configProblems } = readConfig(root);
  refuseProblems(statePath(root, "config"), [...configProblems, ...(areChanging ? [] : gateProblems(config, rows))]);
  return { ...assembleProject(root, rows, config, env), table };
}

export function loadWritableProject(root: string, env: Environment, areChanging?: boolean): Project {
  const project = loadProject(root, env, areChanging);
  refuseOtherProtocol(root);
  if (project.movedFrom === undefined) return project;
  throw new Failure(
    "environment",
    "moved-project",
    `This project was moved or copied: it is in ${root} but still points at ${project.movedFrom}. Nothing was changed. Run: swarmforge doctor --fix`,
  );
}

export function refuseOtherProtocol(root: string, otherSign?: string): void {
  const routes = otherSign ?? statePath(root, "routes");
  if (!exists(routes)) return;
  throw new Failure(
    "environment",
    "other-protocol",
    `${routes} shows that this project runs the routed protocol, which swarmforge does not speak. Use the project's own scripts.`,
  );
}

export function assembleProject(root: string, rows: RoleRow[], ownConfig: Config, env: Environment): Project {
  const placement = readPlacement(root);
  const config = configIn(placement, ownConfig);
  const worktrees = rows.map((row) =>
    row.path === standardWorktree(root, row) ? row.path : realPath(resolve(root, row.path)),
  );
  const movedFrom = formerLocation(root, rows, worktrees);
  const mailbox = new Mailbox(root);
  const mailboxes = new Map([[root, mailbox]]);
  const mailboxOf = (row: RoleRow, index: number): Mailbox => {
    const worktree = (movedFrom === undefined && worktrees[index]) || standardWorktree(root, row);
    const own = mailboxes.get(worktree) ?? new Mailbox(worktree);
    if (machineOf(placement, row.name) !== HOME) mailboxes.set(worktree, own);
    return own;
  };
  const roles = rolesOf(rows, mailboxOf, placement);
  const scripts = upstreamScriptsOf(root);
  const [profile, profileReason] = chooseProfile({ env, config, rows, scripts });
  return {
    root,
    rows,
    placement,
    roles,
    workers: roles.flatMap(({ workers }) => workers).filter(({ machine }) => machine !== HOME),
    pipeline: new Pipeline(roles),
    mailbox,
    mailboxes: [...mailboxes.values()],
    config,
    profile,
    profileReason,
    approval: config.approval ?? (scripts === "july" ? "off" : "auto"),
    hasUpstreamScripts: scripts !== undefined,
    movedFrom,
  };
}

/** Why a worker cannot be lent to another machine, as a phrase. */
export function whyStaysHome({ root, workers }: Project, worker: Worker): string | undefined {
  if (worker.worktree === root) return "works in the root, where finished tasks are merged";
  return workers.some((other) => other !== worker && other.worktree === worker.worktree)
    ? "shares its worktree"
    : undefined;
}

/** The mailbox whose outbox and sequence a sender uses. */
export function postingMailbox(project: Project, sender: Worker): Mailbox {
  return project.profile.send.rootOutbox ? project.mailbox : sender.role.mailbox;
}

/** Upstream's July prompts end and restart tasks in ways of their own, so without a board its tasks are not followed. */
export function followsTasks({ root }: Project): boolean {
  return exists(statePath(root, "cards")) || !isUpstreamProject(root);
}

/** One of these changes whenever mail or a task moves. */
export function changingFolders({ root, mailboxes }: Project): string[] {
  const names = mailFolders(({ isLive, state }) => isLive || state === "failed");
  return [...names.flatMap((name) => mailboxes.map((mailbox) => mailbox.folder(name))), statePath(root, "board")];
}

export function wakeSettingsOf({ config }: Project, worker: Worker): WakeSettings {
  const settings = wakeSettings(config, worker.name);
  return worker.machine ? { ...settings, enabled: false } : settings;
}

export function tmuxSocketOf(project: Project): string | undefined {
  const socket = readText(statePath(project.root, "socket"))?.trim();
  return socket ? resolve(project.root, socket) : undefined;
}
