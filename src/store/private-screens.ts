import { chmodSync } from "node:fs";
import { statePath } from "../project/layout.ts";
import { PRIVATE } from "../system/fs/durable.ts";
import { listNames, lstatIfAny } from "../system/fs/read.ts";

/** Upstream's launcher and scripts make these for anyone to read. */
export function makeScreensPrivate(root: string): void {
  const sessions = statePath(root, "sessions");
  const panes = listNames(sessions).map((name) => `${sessions}/${name}/pane.txt`);
  for (const path of [statePath(root, "log"), statePath(root, "oldLog"), ...panes]) {
    const stats = lstatIfAny(path);
    if (stats?.isFile() && (stats.mode & 0o077) !== 0) chmodSync(path, PRIVATE);
  }
}
