// What exists only in the workers' worktrees and branches.

import { relative } from "@std/path";
import type { Context } from "../project/context.ts";
import { rootCheckout } from "../project/context.ts";
import { HOME } from "../project/placement.ts";
import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { branchOf } from "../protocol/formats/roles-tsv.ts";
import { readLink } from "../store/links.ts";
import { exists, listNames, realPath } from "../system/fs/read.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import type { Checkout } from "../system/git/run.ts";
import { askGit } from "../system/git/run.ts";
import { blobIdOf, treeStatus } from "../system/git/working-tree.ts";

export function linkedWorkers({ root, workers }: Project): Worker[] {
  return [...new Map(workers.map((worker) => [worker.worktree, worker])).values()].filter(
    ({ worktree }) => worktree !== root,
  );
}

function gitLines(checkout: Checkout, args: string[]): string[] {
  return askGit(checkout, args).split("\n").filter(Boolean);
}

export function branchesOf(context: Context): string[] {
  const refs = linkedWorkers(context.project).map((worker) => `refs/heads/${branchOf(worker)}`);
  if (refs.length === 0 || !gitFolderOf(context.project.root)) return [];
  return gitLines(rootCheckout(context), ["for-each-ref", "--format=%(refname)", ...refs]).filter((ref) =>
    refs.includes(ref),
  );
}

/** Edits to files that git was told not to look at. */
function hiddenEdits(checkout: Checkout): string[] {
  const entries = askGit(checkout, ["ls-files", "-v", "--stage", "-z"]).matchAll(
    /(?:^|\0)[a-zS] 100\d+ (\w+) \d\t([^\0]+)/g,
  );
  return [...entries].flatMap(([, blob, path = ""]) =>
    exists(`${checkout.folder}/${path}`) && blobIdOf(checkout, path) !== blob ? path : [],
  );
}

function editsIn(checkout: Checkout): string[] {
  const { folder } = checkout;
  if (!gitFolderOf(folder))
    return listNames(folder).filter(
      (name) => name !== ".swarmforge" && (name !== "tmp" || listNames(`${folder}/tmp`).length > 0),
    );
  const { changed, unmerged, untracked } = treeStatus(checkout);
  return [...changed, ...unmerged, ...untracked, ...hiddenEdits(checkout)];
}

/** Each worktree has its own copy of a submodule's repository, which goes with it. */
function submoduleCommits(checkout: Checkout): string[] {
  if (!exists(`${checkout.folder}/.gitmodules`)) return [];
  const listing =
    'git rev-list --no-commit-header --format="unpushed commit in $PWD: %h %s" HEAD --branches --not --remotes --';
  return gitLines(checkout, ["submodule", "--quiet", "foreach", "--recursive", listing]);
}

/** By git's records, which also know where a worktree was whose folder is gone. */
function knownWorktrees(context: Context): { path: string; head: string }[] {
  const listing = gitFolderOf(context.project.root)
    ? askGit(rootCheckout(context), ["worktree", "list", "--porcelain"])
    : "";
  return [...listing.matchAll(/^worktree (.*)\nHEAD (\w+)/gm)].map(([, path = "", head = ""]) => ({ path, head }));
}

/** One line for each thing that would go with these workers' folders. */
export function unsavedFiles(context: Context, workers: Worker[]): string[] {
  const { project, env } = context;
  const checkouts = workers.map(({ worktree: folder }) => ({ folder, env }));
  const shown = (path: string): string => relative(project.root, path);
  const isNested = (path: string): boolean =>
    exists(path) && checkouts.some(({ folder }) => path.startsWith(`${folder}/`));
  return [
    ...checkouts.filter(({ folder }) => gitFolderOf(folder)).flatMap(submoduleCommits),
    ...checkouts.flatMap((checkout) =>
      editsIn(checkout).map((path) => `uncommitted: ${shown(checkout.folder)}/${path}`),
    ),
    ...knownWorktrees(context).flatMap(({ path }) => (isNested(path) ? `another worktree: ${shown(path)}` : [])),
  ];
}

/** One line for each thing that removing all the worktrees and their branches would lose. */
export function unsavedWork(context: Context): string[] {
  const workers = linkedWorkers(context.project);
  const heads = knownWorktrees(context).flatMap(({ path, head }) =>
    workers.some(({ worktree }) => realPath(worktree) === path) ? head : [],
  );
  const tips = [...branchesOf(context), ...heads];
  const { root, placement } = context.project;
  // What a machine has sent home, or got from there, is not lost with it.
  const safe = ["HEAD", ...((placement.joined && readLink(root, HOME)?.shared) || [])];
  const format = ["--ignore-missing", "--no-commit-header", "--format=unmerged commit: %h %s"];
  const listing = ["rev-list", ...format, ...tips, "--not", ...safe, "--"];
  return [...(tips.length > 0 ? gitLines(rootCheckout(context), listing) : []), ...unsavedFiles(context, workers)];
}
