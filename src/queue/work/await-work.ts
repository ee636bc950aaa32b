import type { WorkerContext } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { ReceiveMode } from "../../protocol/formats/roles-tsv.ts";
import { isHandoffName } from "../../protocol/names.ts";
import { uptime } from "../../system/clock.ts";
import { errorCode, Failure } from "../../system/failure.ts";
import { makeFolder } from "../../system/fs/durable.ts";
import { exists } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import { WAITING_FOR_APPROVAL } from "../approval/guard.ts";
import type { ClaimResult } from "./claim-work.ts";
import { claimWork } from "./claim-work.ts";

const RESCAN_MS = 1000;

/** Claims as soon as there is work and the worker is free to take it. Gives nothing after `timeoutMs`. */
export async function awaitWork(
  context: WorkerContext,
  forced: ReceiveMode | undefined,
  timeoutMs: number,
): Promise<ClaimResult> {
  const { project, signal } = context;
  const deadline = uptime() + timeoutMs;
  const folders = ({ worker }: WorkerContext): string[] => [
    worker.role.mailbox.folder("inbox/new"),
    worker.mailbox.folder("inbox/in_process"),
  ];
  for (const folder of folders(context)) makeFolder(folder);
  const watch = new FolderWatch(isHandoffName, signal);
  const notices = new Set<string>();
  try {
    for (;;) {
      if (!exists(statePath(project.root, "state"))) {
        throw new Failure("environment", "no-root", `${project.root} is no longer a SwarmForge project.`);
      }
      // Armed before looking, so that nothing can arrive unnoticed in between.
      watch.arm([...folders(context), statePath(project.root, "held")]);
      const result = await claimWork(context, forced).catch((error): ClaimResult => {
        if (errorCode(error) !== WAITING_FOR_APPROVAL) throw error;
        return { notices: ["Waited for the operator's decision on your last git handoff."] };
      });
      for (const notice of result.notices) notices.add(notice);
      if (result.claimed || uptime() >= deadline) return { claimed: result.claimed, notices: [...notices] };
      await watch.changed(Math.min(RESCAN_MS, deadline - uptime()));
    }
  } finally {
    watch.close();
  }
}
