import { checkoutAround } from "../project/discovery.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { readText } from "../system/fs/read.ts";
import { commonFolderOf, gitFolderOf } from "../system/git/layout.ts";
import { withFinalNewline } from "../text/lines.ts";

function excludePath(root: string): string | undefined {
  const top = checkoutAround(root);
  const gitFolder = top && gitFolderOf(top);
  return gitFolder && `${commonFolderOf(gitFolder)}/info/exclude`;
}

export function unexclude(root: string, pattern: string): void {
  const path = excludePath(root);
  const lines = (path && readText(path))?.split("\n") ?? [];
  if (path && lines.includes(pattern)) writeDurably(path, lines.filter((line) => line !== pattern).join("\n"));
}

/** Keeps runtime state out of git, in every worktree, without touching a tracked file. */
export function excludeState(root: string, more: string[] = []): void {
  const path = excludePath(root);
  if (!path) return;
  const text = readText(path) ?? "";
  const missing = [".swarmforge/", ".worktrees/", ...more].filter((pattern) => !text.split(/\r?\n/).includes(pattern));
  if (missing.length > 0) writeDurably(path, `${withFinalNewline(text)}${missing.join("\n")}\n`);
}
