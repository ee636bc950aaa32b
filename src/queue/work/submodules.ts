// A merge changes which commit of a submodule is recorded, and leaves its folder as it was. An agent's next
// `git add -A` would record the old one again, and so undo the sender's change.

import { exists } from "../../system/fs/read.ts";
import type { Checkout } from "../../system/git/run.ts";
import { changeWithGit } from "../../system/git/run.ts";
import { treeStatus } from "../../system/git/working-tree.ts";
import { oneLine, shellWord } from "../../text/wording.ts";

function movedSubmodules(checkout: Checkout): string[] {
  return exists(`${checkout.folder}/.gitmodules`) ? treeStatus(checkout).movedSubmodules : [];
}

/** Runs a merge, and brings along the submodules that it leaves behind. One that the agent has moved itself stays. */
export async function keepingSubmodules<T>(checkout: Checkout, merge: () => Promise<T>): Promise<T> {
  const own = movedSubmodules(checkout);
  const result = await merge();
  const behind = movedSubmodules(checkout).filter((path) => !own.includes(path));
  const updating = ["--literal-pathspecs", "submodule", "update", "--checkout", "--recursive", "--", ...behind];
  if (behind.length > 0) await changeWithGit(checkout, updating);
  return result;
}

/** For those that could not be brought along, as when their commit cannot be fetched. */
export function submoduleNotices(checkout: Checkout): string[] {
  return movedSubmodules(checkout).map(
    (path) =>
      `The submodule ${oneLine(path)} is not at the commit recorded for it. Unless you moved it yourself, do not commit it, which would undo another's change. Run: git submodule update -- ${shellWord(path)}`,
  );
}
