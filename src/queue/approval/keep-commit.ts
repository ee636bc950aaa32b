import { commitOf, taskKeyOf } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { nameSlug } from "../../protocol/names.ts";
import { Failure } from "../../system/failure.ts";
import { resolveCommit } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit, askGitWhether, changeWithGit } from "../../system/git/run.ts";

/** Points `rejected/<key>/<n>` and `rejected/<key>/latest` at the commit, so that it outlives any later reset. */
export async function keepCommit(checkout: Checkout, handoff: Handoff): Promise<string | undefined> {
  const offered = commitOf(handoff);
  const hash = offered && gitFolderOf(checkout.folder) && resolveCommit(checkout, offered);
  if (!hash) return undefined;
  const key = taskKeyOf(handoff) ?? "task";
  const isRefName =
    !key.includes("/") &&
    key.length <= 200 &&
    askGitWhether(checkout, ["check-ref-format", `refs/heads/${key}/1`]) !== undefined;
  const prefix = `rejected/${isRefName ? key : nameSlug(key).slice(0, 200)}`;
  const listing = ["for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", `refs/heads/${prefix}/`];
  const refs = askGit(checkout, listing).split("\n");
  let number = 1;
  // A number that already names this commit is reused, so a reject that is run again adds no branch.
  while (refs.some((ref) => ref.startsWith(`${number} `) && ref !== `${number} ${hash}`)) number++;
  for (const name of [number, "latest"]) {
    const { ok, stderr } = await changeWithGit(checkout, ["branch", "--force", `${prefix}/${name}`, hash]);
    if (!ok) {
      const message = `Nothing was rejected, as git cannot keep the commit: ${stderr.trim()}`;
      throw new Failure("environment", "git-failed", message);
    }
  }
  return `${prefix}/${number}`;
}
