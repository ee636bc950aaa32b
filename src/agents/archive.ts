import type { Context } from "../project/context.ts";
import { statePath } from "../project/layout.ts";
import { tmuxSocketOf } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { bestEffort } from "../system/failure.ts";
import { PRIVATE, writeDurably } from "../system/fs/durable.ts";
import { captureHistory, listPanes } from "../system/tmux.ts";
import { findPane } from "./tmux/find-pane.ts";

/** Saves each worker's scrollback for the dashboard. Without a pane to capture it does nothing. */
export async function archivePanes({ project, env }: Context, workers: Worker[]): Promise<void> {
  const stub = env.SWARMFORGE_PANE_STUB;
  const socket = stub === undefined ? bestEffort(() => tmuxSocketOf(project)) : undefined;
  const server = socket ? { socket, env } : undefined;
  const panes = server && (await listPanes(server));
  for (const worker of workers) {
    const pane = Array.isArray(panes) ? await findPane(panes, project.root, worker, async () => undefined) : undefined;
    const text = server && pane && "id" in pane ? await captureHistory(server, pane) : stub;
    if (text !== undefined)
      writeDurably(`${statePath(project.root, "sessions")}/${worker.name}/pane.txt`, text, PRIVATE);
  }
}
