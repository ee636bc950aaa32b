// What is left of a worker that has been removed.

import { relative } from "@std/path";
import type { Context } from "../project/context.ts";
import { rootCheckout } from "../project/context.ts";
import { mailFolders } from "../project/mailbox.ts";
import type { Worker } from "../project/roles.ts";
import { branchOf, standardWorktree } from "../protocol/formats/roles-tsv.ts";
import { mailUnder } from "../store/mail/mail.ts";
import { hasBranch } from "../system/git/commits.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import { askGitWhether, changeWithGit } from "../system/git/run.ts";
import { firstFew, oneLine, shellLine } from "../text/wording.ts";
import { unsavedFiles } from "./unsaved-work.ts";
import { removeWorktree } from "./worktree.ts";

/** Takes away its worktree and its branch, where that loses nothing. Gives notices. */
export async function dismiss(context: Context, worker: Worker): Promise<string[]> {
  const { root } = context.project;
  const [checkout, branch, folder] = [rootCheckout(context), branchOf(worker), worker.worktree];
  const shown = relative(root, folder);
  const hasMail = mailFolders().some((name) => mailUnder(worker.mailbox.place(name)).length > 0);
  const unsaved = [...(hasMail ? ["mail"] : []), ...unsavedFiles(context, [worker])];
  if (folder !== standardWorktree(root, worker) || unsaved.length > 0) {
    const why = unsaved.length > 0 ? `, as this would be lost: ${oneLine(firstFew(unsaved, 3))}` : "";
    return [
      `${worker.name} has left ${shown}, which stays${why}. To remove it: ${shellLine(["git", "worktree", "remove", "--force", "--force", folder])}`,
    ];
  }
  const notices = await removeWorktree(checkout, folder);
  if (!gitFolderOf(root) || !hasBranch(checkout, branch)) return [...notices, `Removed ${shown}.`];
  const isMerged =
    askGitWhether(checkout, ["merge-base", "--is-ancestor", `refs/heads/${branch}`, "HEAD"]) !== undefined;
  // Git refuses a branch that a person has checked out elsewhere.
  const isDeleted = isMerged && (await changeWithGit(checkout, ["branch", "-D", branch])).ok;
  return [
    ...notices,
    isDeleted
      ? `Removed ${shown} and its branch.`
      : `Removed ${shown}. The branch ${branch} stays${isMerged ? "" : ", as it has unmerged commits"}.`,
  ];
}
