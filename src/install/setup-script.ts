// swarmforge/setup gives a new worktree what git does not: .env, dependencies.

import type { Context } from "../project/context.ts";
import { launchFolder, SETUP_PATH, sourceRoot } from "../project/layout.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { runChild } from "../system/child.ts";
import { Failure } from "../system/failure.ts";
import { removeDurably } from "../system/fs/durable.ts";
import { exists } from "../system/fs/read.ts";
import { isExecutable } from "../system/programs.ts";
import { lastLines } from "../text/lines.ts";

const DEADLINE_MS = 30 * 60_000;

/** There from before the worktree is made until its setup has succeeded, or its first agent has started without one. */
export function setupDuePath(root: string, { worktreeName }: Pick<RoleRow, "worktreeName">): string {
  return `${launchFolder(root)}/setup-due/${worktreeName}`;
}

/** Runs it in each worktree where it is due. Gives notices. */
export async function runSetups({ project: { root, workers }, env }: Context): Promise<string[]> {
  const script = `${sourceRoot(root)}/${SETUP_PATH}`;
  const due = workers.filter((worker) => exists(setupDuePath(root, worker)));
  if (due.length === 0 || !exists(script)) return [];
  if (!isExecutable(script)) return [`${SETUP_PATH} was not run, as it is not executable. Run: chmod +x ${SETUP_PATH}`];
  for (const worker of due) {
    const { ok, stdout, stderr } = await runChild(script, [], {
      cwd: worker.worktree,
      env: { ...env, SWARMFORGE_ROOT: root, SWARMFORGE_ROLE: worker.name },
      deadlineMs: DEADLINE_MS,
    });
    if (!ok) {
      const said = lastLines(`${stdout}\n${stderr}`.split("\n"), 10).map((line) => `\n  ${line}`);
      const message = `${SETUP_PATH} failed in ${worker.worktree}. Put it right, then run this again.${said.join("")}`;
      throw new Failure("environment", "setup-failed", message);
    }
    removeDurably(setupDuePath(root, worker));
  }
  return [`Ran ${SETUP_PATH} for ${due.map(({ name }) => name).join(", ")}.`];
}
