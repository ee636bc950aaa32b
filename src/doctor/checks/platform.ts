// Whether git and the file system can do what the queue needs of them.

import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { bestEffort, errorCode, errorMessage } from "../../system/failure.ts";
import { disk } from "../../system/fs/disk.ts";
import { discard, stage } from "../../system/fs/durable.ts";
import { withLock } from "../../system/fs/lock.ts";
import { exists, statOf } from "../../system/fs/read.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit, OLDEST_GIT } from "../../system/git/run.ts";
import { plural } from "../../text/wording.ts";
import type { Finding } from "../finding.ts";
import { finding } from "../finding.ts";

/** Runs checks that ask git, and gives its failure as a finding: no answer is not a clean one. */
export function unlessGitFails(path: string, check: () => Finding[]): Finding[] {
  try {
    return check();
  } catch (error) {
    if (errorCode(error)?.startsWith("git-")) return [finding("git-failed", path, errorMessage(error))];
    throw error;
  }
}

const rankOf = (version: string): number => version.split(".").reduce((rank, part) => rank * 1000 + Number(part), 0);

export function checkGit({ project, env }: Context): Finding[] {
  const { root, workers, movedFrom } = project;
  if (!gitFolderOf(root)) return [];
  const inRoot = unlessGitFails(root, () => {
    const version = /\d+\.\d+/.exec(askGit({ folder: root, env }, ["version"]))?.[0] ?? "";
    if (rankOf(version) < rankOf(OLDEST_GIT))
      return [finding("git-too-old", root, `Git is version ${version}, and swarmforge needs ${OLDEST_GIT}.`)];
    return trackedState({ folder: root, env });
  });
  if (inRoot.some(({ code }) => code !== "state-tracked") || movedFrom !== undefined) return inRoot;
  const worktrees = new Set(
    workers.map(({ worktree }) => worktree).filter((folder) => folder !== root && gitFolderOf(folder)),
  );
  // Asking in each of many would be slow. Git refuses one that another user owns, or whose record is gone.
  const doubtful = [...worktrees].filter(
    (folder) => statOf(folder)?.uid !== statOf(root)?.uid || !exists(gitFolderOf(folder) ?? ""),
  );
  const asking = (folder: string): Finding[] => {
    askGit({ folder, env }, ["rev-parse", "--git-dir"]);
    return [];
  };
  return [...inRoot, ...doubtful.flatMap((folder) => unlessGitFails(folder, () => asking(folder)))];
}

function trackedState(checkout: Checkout): Finding[] {
  const count =
    askGit(checkout, ["ls-files", "-z", "--", ".swarmforge", ":!.swarmforge/config.json"]).split("\0").length - 1;
  const message = `Git tracks ${plural(count, "file")} of runtime state, so a merge or a reset can bring old mail back.`;
  return count > 0 ? [finding("state-tracked", statePath(checkout.folder, "state"), message)] : [];
}

/** Tries a lock and a link on a file of its own. Where it may not write, it cannot tell. */
export async function checkFileSystem({ root, movedFrom }: Project): Promise<Finding[]> {
  const state = statePath(root, "state");
  const probe = movedFrom === undefined ? bestEffort(() => stage(state, "")) : undefined;
  if (probe === undefined) return [];
  const second = probe.replace(/\.tmp$/, "0.tmp");
  try {
    await withLock(probe, "exclusive", () => disk.link(probe, second));
    return [];
  } catch (error) {
    const lacking = { "no-locks": "locks", "no-links": "hard links" }[errorCode(error) ?? ""];
    return lacking
      ? [finding("file-system-unfit", state, `This file system has no ${lacking}, so no mail can be sent.`)]
      : [];
  } finally {
    for (const path of [probe, second]) discard(path);
  }
}
