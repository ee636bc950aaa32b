import { resolve } from "@std/path";
import { type Config, parseConfig } from "../protocol/formats/config-json.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { parseRoles, standardWorktree } from "../protocol/formats/roles-tsv.ts";
import { PROFILE_NAMES, PROFILES, type Profile } from "../protocol/profiles.ts";
import { Failure } from "../system/failure.ts";
import { exists, readText, realPath } from "../system/fs/read.ts";
import { isOneOf } from "../text/spelling.ts";
import { describeProblem, type Problem, quoted } from "../text/wording.ts";
import { Mailbox, scriptsFolder, statePath } from "./layout.ts";
import { formerLocation } from "./relocation.ts";

export interface Role extends RoleRow {
  worktree: string;
  mailbox: Mailbox;
  /** The other roles in its worktree. */
  housemates: string[];
}

export interface Project {
  root: string;
  roles: Role[];
  /** The root's. */
  mailbox: Mailbox;
  /** The root's first, then each other one once. */
  mailboxes: Mailbox[];
  config: Config;
  profile: Profile;
  profileReason: string;
  /** Whether handoffs can be held for approval. */
  hasApprovals: boolean;
  hasUpstreamScripts: boolean;
  /** Set when the project was moved or copied: a path of the original. */
  movedFrom?: string;
}

export function readRoles(root: string): ReturnType<typeof parseRoles> {
  return parseRoles(readText(statePath(root, "roles")) ?? "");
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

/** Fails on a broken roles.tsv or config.json. */
export function loadProject(root: string): Project {
  const { rows, problems } = readRoles(root);
  refuseProblems(statePath(root, "roles"), problems);
  const { config, problems: configProblems } = readConfig(root);
  refuseProblems(statePath(root, "config"), configProblems);
  return assembleProject(root, rows, config);
}

export function loadWritableProject(root: string): Project {
  const project = loadProject(root);
  refuseOtherProtocol(root);
  if (project.movedFrom === undefined) return project;
  throw new Failure(
    "environment",
    "moved-project",
    `This project was moved or copied: it is in ${root} but still points at ${project.movedFrom}. Nothing was changed. Run: swarmforge doctor --fix`,
  );
}

export function refuseOtherProtocol(root: string): void {
  const routes = statePath(root, "routes");
  if (!exists(routes)) return;
  throw new Failure(
    "environment",
    "other-protocol",
    `${routes} shows that this project runs the routed protocol, which swarmforge does not speak. Use the project's own scripts.`,
  );
}

export function assembleProject(root: string, rows: RoleRow[], config: Config): Project {
  const worktrees = rows.map((row) =>
    row.path === standardWorktree(root, row) ? row.path : realPath(resolve(root, row.path)),
  );
  const movedFrom = formerLocation(root, rows, worktrees);
  const mailbox = new Mailbox(root);
  const homes = new Map<string, { mailbox: Mailbox; roles: Role[] }>([[root, { mailbox, roles: [] }]]);
  const roles = rows.map((row, index) => {
    const worktree = (movedFrom === undefined && worktrees[index]) || standardWorktree(root, row);
    const home = homes.get(worktree) ?? { mailbox: new Mailbox(worktree), roles: [] };
    const role: Role = { ...row, worktree, mailbox: home.mailbox, housemates: home.roles.map(({ name }) => name) };
    for (const other of home.roles) other.housemates.push(role.name);
    home.roles.push(role);
    homes.set(worktree, home);
    return role;
  });
  const scripts = scriptsFolder(root);
  const hasUpstreamScripts = exists(scripts);
  const hasBoardScript = hasUpstreamScripts && exists(`${scripts}/pack_board.sh`);
  const isJuly = hasUpstreamScripts && !hasBoardScript && exists(`${scripts}/handoffd.bb`);
  const [profile, profileReason] = chooseProfile(rows, config, hasBoardScript);
  const hasApprovals = (config.approval ?? (isJuly ? "off" : "auto")) === "auto";
  const mailboxes = [...homes.values()].map((home) => home.mailbox);
  return {
    root,
    roles,
    mailbox,
    mailboxes,
    config,
    profile,
    profileReason,
    hasApprovals,
    hasUpstreamScripts,
    movedFrom,
  };
}

function chooseProfile(rows: RoleRow[], config: Config, hasBoardScript: boolean): [Profile, reason: string] {
  const wanted = process.env.SWARMFORGE_PROFILE?.trim().toLowerCase();
  if (isOneOf(PROFILE_NAMES, wanted)) return [PROFILES[wanted], "set by SWARMFORGE_PROFILE"];
  if (wanted)
    throw new Failure("usage", "bad-profile", `SWARMFORGE_PROFILE must be basic or managed; got ${quoted(wanted)}.`);
  if (config.profile) return [PROFILES[config.profile], "set in config.json"];
  if (rows.some((row) => row.propagation !== undefined)) return [PROFILES.managed, "roles.tsv has an eighth column"];
  return hasBoardScript ? [PROFILES.managed, "pack_board.sh exists"] : [PROFILES.basic, "the default"];
}

/** The mailbox whose outbox and sequence a sender uses. */
export function postingMailbox(project: Project, sender: Role): Mailbox {
  return project.profile.rootOutbox ? project.mailbox : sender.mailbox;
}

/** The role's name if its files need the `_for_<role>` suffix. */
export function sharingName(role: Role): string | undefined {
  return role.housemates.length > 0 ? role.name : undefined;
}

export function tmuxSocketOf(project: Project): string | undefined {
  const socket = readText(statePath(project.root, "socket"))?.trim();
  return socket ? resolve(project.root, socket) : undefined;
}
