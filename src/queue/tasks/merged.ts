import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { gitFolderOf, hasLooseObject } from "../../system/git/layout.ts";

/** Those of `commits` that are ancestors of the root's HEAD. Without git there is nothing to merge. */
export async function mergedAmong(context: Context, commits: string[]): Promise<Set<string>> {
  const gitFolder = gitFolderOf(context.project.root);
  if (commits.length === 0 || !gitFolder) return new Set(commits);
  const { commitsLackingFrom, missingCommits } = await import("../../system/git/commits.ts");
  const checkout = rootCheckout(context);
  const merged = new Set(commits).difference(new Set(commitsLackingFrom(checkout, "HEAD", commits)));
  // A commit that this repository does not have is not listed as lacking either.
  const doubtful = [...merged].filter((commit) => !hasLooseObject(gitFolder, commit));
  return doubtful.length > 0 ? merged.difference(new Set(missingCommits(checkout, doubtful))) : merged;
}
