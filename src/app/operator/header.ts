import { dirname } from "@std/path";
import type { Caller } from "../../project/discovery.ts";
import { findRoot } from "../../project/discovery.ts";
import { loadWritableProject } from "../../project/project.ts";
import { setHeader } from "../../queue/admin/edit-header.ts";
import { withQueue } from "../../store/locks.ts";
import { realPath } from "../../system/fs/read.ts";
import { refuseAgent } from "./approve.ts";

/** Sets a header of any handoff file, with the queue locked if the file lies in a project. */
export async function writeHeader(
  caller: Caller,
  path: string,
  { name, value, owner }: { name: string; value: string; owner: string },
): Promise<void> {
  if (owner === "approve") refuseAgent(caller.env);
  const root = findRoot(realPath(dirname(path)), false);
  const edit = (): void => setHeader(path, name, value, owner);
  if (root) await withQueue(loadWritableProject(root, caller.env).root, edit, caller);
  else edit();
}
