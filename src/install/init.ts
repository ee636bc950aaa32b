import { resolve } from "@std/path";
import type { Context } from "../project/context.ts";
import { checkoutAround, hasRoles } from "../project/discovery.ts";
import { CONF_PATH, isUpstreamProject, rolePromptPath, statePath } from "../project/layout.ts";
import { HOME, machineOf } from "../project/placement.ts";
import type { Project } from "../project/project.ts";
import { assembleProject, loadWritableProject, readConfig, refuseOtherProtocol } from "../project/project.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { branchOf, livesInRoot, renderRoles, roleOf } from "../protocol/formats/roles-tsv.ts";
import type { ProfileName } from "../protocol/profiles.ts";
import { openStintsOf } from "../queue/tasks/stint.ts";
import { unfinishedEntries } from "../store/journal/journal.ts";
import { withQueue } from "../store/locks.ts";
import { makeScreensPrivate } from "../store/private-screens.ts";
import { shieldFromGit } from "../store/shield.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { makeFolder, writeDurably } from "../system/fs/durable.ts";
import { exists, realPath } from "../system/fs/read.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import type { Checkout } from "../system/git/run.ts";
import { askGit, tryGit } from "../system/git/run.ts";
import { findProgram } from "../system/programs.ts";
import { hasControlCharacter, quoted } from "../text/wording.ts";
import { changeRoles, leavingWorkers } from "./change-roles.ts";
import { dismiss } from "./dismiss.ts";
import { excludeState } from "./git-exclude.ts";
import { planRoles } from "./plan-roles.ts";
import { recordSettings } from "./settings.ts";
import { runSetups, setupDuePath } from "./setup-script.ts";
import { linkedWorkers } from "./unsaved-work.ts";
import { addWorktree, mergeFolders, strandedMailboxOf } from "./worktree.ts";

export interface InitOptions {
  /** Each `ROLE[:N][:batch]`. */
  roles: string[];
  agent?: string;
  /** An absolute path. */
  tmuxSocket?: string;
  profile?: ProfileName;
  /** Called before these workers' work is taken from them. */
  endAgents?: (context: Context, names: string[]) => Promise<unknown>;
}

export interface Initialised {
  project: Project;
  /** The files for people to edit and commit that it wrote, from the root. */
  written: string[];
  notices: string[];
}

export function existingProject({ folder: root, env }: Checkout): Project | undefined {
  refuseOtherProtocol(root);
  return hasRoles(root) ? loadWritableProject(root, env, true) : undefined;
}

/** Roles need worktrees of the repository that the root is the top of. Outside any repository they do without. */
function refuseOddPlace(checkout: Checkout): void {
  const { folder: root, env } = checkout;
  const refuse = (message: string): never => {
    throw new Failure("environment", "not-a-checkout", `${message} Nothing was written.`);
  };
  const top = checkoutAround(root);
  if (top !== undefined && top !== root)
    refuse(
      `${root} is a subfolder of the repository at ${top}, and a role's worktree is always a whole repository. Move ${CONF_PATH} there, and run this there.`,
    );
  if (top === undefined && !findProgram("git", env, root)) return;
  const asking = ["rev-parse", "--is-inside-work-tree"];
  const answer = top === undefined ? tryGit(checkout, asking).stdout : askGit(checkout, asking);
  if (answer.startsWith("false"))
    refuse(
      `${root} is a bare repository, which has no files for the first role to work on. Run this in one of its worktrees.`,
    );
}

function starterPrompt(role: string): string {
  return `You are the ${role}. Do that part of each task, and leave the other parts to the other roles.
Keep your changes small, check that they work, and commit them with a message that says why.
`;
}

/** Gives notices. */
async function applyTable(context: Context, rows: RoleRow[], { endAgents }: InitOptions): Promise<string[]> {
  const { project: existing, env } = context;
  const next = assembleProject(existing.root, rows, existing.config, env);
  const leaving = leavingWorkers(existing, next);
  if (leaving.length > 0)
    await endAgents?.(
      context,
      leaving.map(({ name }) => name),
    );
  const stints = new Map(leaving.flatMap((worker) => [...(bestEffort(() => openStintsOf(context, worker)) ?? [])]));
  await withQueue(existing.root, () => changeRoles(existing, next, stints), context);

  const notices: string[] = [];
  for (const worker of linkedWorkers({ ...existing, workers: leaving }))
    if (!next.workers.some(({ worktree }) => worktree === worker.worktree))
      notices.push(...(await dismiss(context, worker)));
  return notices;
}

/** Makes whatever is missing of a project, and leaves the rest as it is. */
export async function init(checkout: Checkout, options: InitOptions): Promise<Initialised> {
  const { folder: root, env } = checkout;
  if (hasControlCharacter(root)) {
    const message = `The folder's path holds a tab or a line break, which roles.tsv cannot: ${quoted(root)}`;
    throw new Failure("usage", "bad-roles", message);
  }
  // A change of roles that was stopped half way is finished first, as all that follows goes by the table.
  if (unfinishedEntries(root).length > 0) await withQueue(root, () => {});
  const existing = existingProject(checkout);
  const { rows, conf, notices } = planRoles(checkout, existing, options.roles, options.agent);

  if (!existing) refuseOddPlace(checkout);
  const gitFolder = gitFolderOf(root);
  excludeState(root);
  // Before a worktree is made again, which would hide that its mailbox was lost.
  if (existing) shieldFromGit(existing);
  if (!gitFolder)
    notices.push(`${root} is not the top of a git repository, so the roles get plain folders and can only send notes.`);
  for (const row of rows) {
    const folder = resolve(root, row.path);
    const isElsewhere = existing && machineOf(existing.placement, row.name) === HOME;
    if (!gitFolder || isElsewhere || livesInRoot(row) || gitFolderOf(folder)) continue;
    writeDurably(setupDuePath(root, row), "");
    const isServed = existing?.rows.some(({ path }) => path === row.path) ?? false;
    notices.push(...(await addWorktree(checkout, folder, branchOf(row), isServed)));
  }

  // An upstream project's roles have prompts of their own, and a missing one is a mistake that a starter would hide.
  const hasOwnPrompts = existing?.placement.joined || (isUpstreamProject(root) && options.roles.length === 0);
  const prompted = hasOwnPrompts ? [] : [...new Set(rows.map(({ name }) => roleOf(name)))];
  const files = prompted
    .map((name) => ({ path: rolePromptPath(name), text: starterPrompt(name) }))
    .filter(({ path }) => !exists(`${root}/${path}`));
  if (conf !== undefined) files.unshift({ path: CONF_PATH, text: conf });
  for (const { path, text } of files) writeDurably(realPath(`${root}/${path}`), text);
  if (options.tmuxSocket) writeDurably(statePath(root, "socket"), `${options.tmuxSocket}\n`);
  if (options.profile) recordSettings(root, { profile: options.profile });
  // Upstream's rule lets a handoff to two recipients through.
  const isGated = !existing && !isUpstreamProject(root) && rows.some(({ name }) => roleOf(name) === "specifier");
  if (isGated && !readConfig(root).config.approval) recordSettings(root, { approval: { after: ["specifier"] } });
  if (!existing) writeDurably(statePath(root, "roles"), renderRoles(rows));
  else if (renderRoles(rows) !== renderRoles(existing.rows))
    notices.push(...(await applyTable({ project: existing, env }, rows, options)));

  const project = loadWritableProject(root, env);
  for (const mailbox of project.mailboxes) {
    const stranded = strandedMailboxOf(mailbox.worktree);
    if (mailbox !== project.mailbox && exists(stranded))
      await withQueue(root, () => mergeFolders(stranded, mailbox.worktree));
    for (const folder of mailbox.standardFolders) makeFolder(folder);
    if (project.profile.draft.inTmp) makeFolder(`${mailbox.worktree}/tmp`);
  }
  shieldFromGit(project);
  makeScreensPrivate(root);
  notices.push(...(await runSetups({ project, env })));
  return { project, written: files.map(({ path }) => path), notices };
}
