import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { Failure } from "../system/failure.ts";
import { moveDurably, removeDurably } from "../system/fs/durable.ts";
import { exists, listNames } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/git.ts";
import { changeWithGit, queryGit, resolveCommit } from "../system/git/git.ts";

export const branchOf = ({ worktreeName }: Pick<RoleRow, "worktreeName">): string => `swarmforge-${worktreeName}`;

export const NO_COMMIT = "the repository has no commit yet. Run: git commit --allow-empty -m start";

export async function addWorktree(root: Checkout, folder: string, branch: string): Promise<void> {
  const failure = (reason: string): Failure =>
    new Failure("environment", "git-failed", `Cannot make the worktree ${folder}: ${reason}`);
  if (!resolveCommit(root, "HEAD")) throw failure(NO_COMMIT);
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
