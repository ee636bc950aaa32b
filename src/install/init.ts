import { resolve } from "@std/path";
import { statePath } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { loadWritableProject, refuseOtherProtocol, refuseProblems } from "../project/project.ts";
import type { Role } from "../project/roles.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { livesInRoot, RECEIVE_MODES, renderRoles, roleListProblems } from "../protocol/formats/roles-tsv.ts";
import { CONF_PATH, newRow, parseConf } from "../protocol/formats/swarmforge-conf.ts";
import type { ProfileName } from "../protocol/profiles.ts";
import { waitingNames } from "../store/mail/inbox.ts";
import { scanOutboxes } from "../store/mail/outboxes.ts";
import { currentWork } from "../store/mail/work.ts";
import { Failure } from "../system/failure.ts";
import { makeFolder, moveDurably, removeDurably, writeDurably } from "../system/fs/durable.ts";
import { exists, listNames, readText } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/git.ts";
import { changeWithGit, queryGit, resolveCommit } from "../system/git/git.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import { isOneOf } from "../text/spelling.ts";
import { hasControlCharacter, quoted } from "../text/wording.ts";
import { excludeState, recordProfile } from "./settings.ts";

export interface InitOptions {
  /** Each `ROLE` or `ROLE:batch`. */
  roles: string[];
  /** An absolute path. */
  tmuxSocket?: string;
  profile?: ProfileName;
}

const usage = (message: string): Failure => new Failure("usage", "bad-roles", message);

/** Makes whatever is missing of a project, and leaves the rest as it is. */
export async function init(checkout: Checkout, options: InitOptions): Promise<{ project: Project; notices: string[] }> {
  const { folder: root, env } = checkout;
  if (hasControlCharacter(root))
    throw usage(`The folder's path holds a tab or a line break, which roles.tsv cannot: ${quoted(root)}`);
  refuseOtherProtocol(root);
  const existing = exists(statePath(root, "roles")) ? loadWritableProject(root, env) : undefined;
  const wanted = options.roles.length > 0 ? rowsFromArguments(root, options.roles, existing?.rows ?? []) : undefined;
  const { rows, notices } = wanted ? { rows: wanted, notices: [] } : rowsFromConf(root, existing?.rows);
  const isStranded = (role: Role): boolean => {
    const [row, former] = [rows, existing?.rows].map((table) => table?.find(({ name }) => name === role.name));
    const live = [waitingNames(role), role.workers.flatMap(currentWork), scanOutboxes([role.mailbox]).offers];
    return !row || (row.path !== former?.path && live.some((mail) => mail.length > 0));
  };
  const stranded = existing?.roles.filter(isStranded) ?? [];
  if (stranded.length > 0) {
    const message = `This would drop or move ${stranded.map(({ name }) => name).join(", ")} and strand their mail. Keep those roles as they are, or edit .swarmforge/roles.tsv.`;
    throw new Failure("refused", "roles-differ", message);
  }

  const gitFolder = gitFolderOf(root);
  if (gitFolder) excludeState(gitFolder);
  else
    notices.push(`${root} is not the top of a git repository, so the roles get plain folders and can only send notes.`);
  for (const row of rows) {
    const folder = resolve(root, row.path);
    if (gitFolder && !livesInRoot(row) && !gitFolderOf(folder))
      await addWorktree(checkout, folder, `swarmforge-${row.worktreeName}`);
  }
  if (options.tmuxSocket) writeDurably(statePath(root, "socket"), `${options.tmuxSocket}\n`);
  if (options.profile) recordProfile(root, options.profile);
  if (renderRoles(rows) !== renderRoles(existing?.rows ?? []))
    writeDurably(statePath(root, "roles"), renderRoles(rows));

  const project = loadWritableProject(root, env);
  for (const mailbox of project.mailboxes) {
    for (const folder of mailbox.standardFolders) makeFolder(folder);
    if (project.profile.draft.inTmp) makeFolder(`${mailbox.worktree}/tmp`);
  }
  return { project, notices };
}

/** Roles that exist keep their rows, but for a mode that is spelled out. */
function rowsFromArguments(root: string, specs: string[], existing: RoleRow[]): RoleRow[] {
  const rows = specs.map((spec, index): RoleRow => {
    const [name = "", mode, extra] = spec.split(":");
    if (extra !== undefined || (mode !== undefined && !isOneOf(RECEIVE_MODES, mode))) {
      throw usage(`Write a role as NAME or NAME:batch; got ${quoted(spec)}.`);
    }
    const known = existing.find((row) => row.name === name);
    if (known) return { ...known, mode: mode ?? known.mode };
    const isMaster = index === 0 && existing.length === 0;
    // As worktree names these two mean the root.
    const worktreeName = isMaster ? "master" : livesInRoot({ worktreeName: name }) ? `${name}-role` : name;
    return {
      ...newRow(root, name, worktreeName, "claude", mode ?? "task"),
      propagation: existing[0]?.propagation && "forward-only",
    };
  });
  const [problem] = roleListProblems(rows);
  if (problem) throw usage(`Cannot use these roles: ${problem.message}`);
  const folders = rows.filter((row) => !livesInRoot(row)).map((row) => row.worktreeName.toLowerCase());
  const isNew = rows.some((row) => !existing.some(({ name }) => name === row.name));
  if (isNew && new Set(folders).size < folders.length)
    throw usage("Two roles would get worktrees whose names differ at most in letter case. Rename one.");
  return rows;
}

/** The conf, where there is one; else the table as it stands. */
function rowsFromConf(root: string, existing: RoleRow[] | undefined): { rows: RoleRow[]; notices: string[] } {
  const path = `${root}/${CONF_PATH}`;
  const text = readText(path);
  if (text === undefined) {
    if (existing) return { rows: existing, notices: [] };
    throw usage(
      `Name the roles, as in: swarmforge init specifier coder reviewer:batch. There is no ${path} to read them from.`,
    );
  }
  const { rows, problems, doubts } = parseConf(text, root);
  refuseProblems(path, problems);
  const keepsColumn = existing?.some((row) => row.propagation !== undefined);
  const merged = rows.map((row): RoleRow => {
    const known = existing?.find(({ name, worktreeName }) => name === row.name && worktreeName === row.worktreeName);
    return {
      ...(known ?? row),
      mode: row.mode,
      propagation: row.propagation ?? (keepsColumn ? "forward-only" : undefined),
    };
  });
  return {
    rows: merged,
    notices: doubts.map(({ line, message }) => `${CONF_PATH}${line ? `:${line}` : ""}: ${message}`),
  };
}

async function addWorktree(root: Checkout, folder: string, branch: string): Promise<void> {
  const failure = (reason: string): Failure =>
    new Failure("environment", "git-failed", `Cannot make the worktree ${folder}: ${reason}`);
  if (!resolveCommit(root, "HEAD"))
    throw failure("the repository has no commit yet. Run: git commit --allow-empty -m start");
  const names = listNames(folder);
  if (names.some((name) => name !== ".swarmforge"))
    throw failure("the folder holds files and is no git worktree. Move them away, all but .swarmforge.");
  // An existing branch keeps its commits. --force is for a worktree whose folder was deleted while git still lists it.
  const hasBranch = queryGit(root, ["show-ref", "--verify", "--quiet", `refs/heads/${branch}`]).ok;
  const isListed = queryGit(root, ["worktree", "list", "--porcelain"]).stdout.includes(`worktree ${folder}\n`);
  const target = hasBranch ? [folder, branch] : ["-b", branch, folder, "HEAD"];
  // Mail that came while the worktree was gone steps aside, as git wants an empty folder.
  const aside = `${folder}.mailbox`;
  if (names.length > 0) moveDurably(`${folder}/.swarmforge`, `${aside}/.swarmforge`);
  removeDurably(folder);
  const { ok, stderr } = await changeWithGit(root, ["worktree", "add", ...(isListed ? ["--force"] : []), ...target]);
  if (exists(`${aside}/.swarmforge`)) moveDurably(`${aside}/.swarmforge`, `${folder}/.swarmforge`);
  removeDurably(aside);
  if (!ok) throw failure(stderr.trim());
}
