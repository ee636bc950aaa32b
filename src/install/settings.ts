import { statePath } from "../project/layout.ts";
import { readConfig, refuseProblems } from "../project/project.ts";
import type { ProfileName } from "../protocol/profiles.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { readText } from "../system/fs/read.ts";
import { commonFolderOf } from "../system/git/layout.ts";

/** Keeps runtime state out of git, in every worktree, without touching a tracked file. */
export function excludeState(gitFolder: string): void {
  const path = `${commonFolderOf(gitFolder)}/info/exclude`;
  const text = readText(path) ?? "";
  const missing = [".swarmforge/", ".worktrees/"].filter((pattern) => !text.split(/\r?\n/).includes(pattern));
  if (missing.length > 0)
    writeDurably(path, `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}${missing.join("\n")}\n`);
}

export function recordProfile(root: string, profile: ProfileName | undefined): void {
  const path = statePath(root, "config");
  const { config, problems } = readConfig(root);
  refuseProblems(path, problems);
  if (config.profile !== profile) writeDurably(path, `${JSON.stringify({ ...config, profile }, null, 2)}\n`);
}
