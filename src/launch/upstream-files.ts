// What upstream's launcher gives its agents and its dashboard, besides the roles' table.

import { copyFileSync } from "node:fs";
import { dirname, relative } from "@std/path";
import type { Context, WorkerContext } from "../project/context.ts";
import { promptFiles, sourceRoot, statePath } from "../project/layout.ts";
import { makeFolder, writeDurably } from "../system/fs/durable.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import { askGit } from "../system/git/run.ts";
import { linesToText } from "../text/lines.ts";

/** A worktree has only what git tracks, and the prompts need not be among that. */
function copyPrompts(context: WorkerContext): void {
  const [from, to] = [`${sourceRoot(context.project.root)}/swarmforge`, `${context.worker.worktree}/swarmforge`];
  const isRepository = gitFolderOf(context.worker.worktree) !== undefined;
  const listed = (...flags: string[]): string[] =>
    isRepository ? askGit({ folder: to, env: context.env }, ["ls-files", "-z", ...flags]).split("\0") : [];
  makeFolder(to);
  const tracked = listed();
  const copies = promptFiles(context.project.root)
    .map((path) => relative("/swarmforge", `/${path}`))
    .filter((path) => !tracked.includes(path));
  for (const path of copies) {
    makeFolder(dirname(`${to}/${path}`));
    copyFileSync(`${from}/${path}`, `${to}/${path}`);
  }
  // An agent's `git add -A` must not take them along.
  const exposed = listed("--others", "--exclude-standard").filter((path) => copies.includes(path));
  if (exposed.length === 0 || tracked.includes(".gitignore")) return;
  const patterns = [".gitignore", ...copies].map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`);
  writeDurably(`${to}/.gitignore`, linesToText(patterns));
}

export function writeUpstreamFiles(context: Context): void {
  const { root, rows, workers } = context.project;
  const sessions = rows.map(({ name, session, displayName, agent }, index) =>
    [index + 1, name, session, displayName, agent].join("\t"),
  );
  writeDurably(`${statePath(root, "state")}/sessions.tsv`, linesToText(sessions));
  for (const worker of workers) if (worker.worktree !== root) copyPrompts({ ...context, worker });
}
