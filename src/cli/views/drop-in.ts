import { dirname, relative } from "@std/path";
import type { DropIn, FileChange } from "../../install/drop-in.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { plural } from "../../text/wording.ts";
import type { Reply } from "../reply.ts";

const DONE: Record<FileChange["action"], string> = {
  replace: "Replaced",
  add: "Added",
  update: "Updated",
  restore: "Restored",
  remove: "Removed",
};

export function dropInView(root: string, result: DropIn, dryRun: boolean, closing: string[]): Reply {
  const { changes, profile, upstreamDaemon, notices } = result;
  const groups = Map.groupBy(
    changes,
    ({ action, path }) => `${dryRun ? `Would ${action}` : DONE[action]} in ${relative(root, dirname(path))}`,
  );
  const lines = [...groups].flatMap(([title, files]) => [
    `${title}: ${plural(files.length, "script")}`,
    ...files.map(({ path }) => `  ${nameOf(path)}`),
  ]);
  return {
    text: () => [...(lines.length > 0 ? lines : ["No script needs changing."]), ...closing],
    json: () => ({ dry_run: dryRun, changes, profile, upstream_daemon: upstreamDaemon ?? null }),
    notices,
  };
}
