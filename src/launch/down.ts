import { dirname } from "@std/path";
import { workerNamed } from "../project/acting-worker.ts";
import type { Context } from "../project/context.ts";
import { tmuxSocketOf } from "../project/project.ts";
import { Desk } from "../store/desk.ts";
import { discard } from "../system/fs/durable.ts";
import { nameOf } from "../system/fs/paths.ts";
import { listNames } from "../system/fs/read.ts";
import type { Pane, Server } from "../system/tmux.ts";
import { listPanes, tmux } from "../system/tmux.ts";
import { endProcesses, launchedPane, withLaunchLock } from "./agent-process.ts";
import { stopDaemon } from "./daemon/stop-daemon.ts";
import { refuseLoss, removeProject } from "./remove-project.ts";
import { ensureServer, privateSocket } from "./server.ts";

export interface Down {
  /** The workers whose agents it ended. */
  ended: string[];
  daemon_stopped: boolean;
  /** Folders and branches, with `remove`. */
  removed: string[];
}

/** Ends what `up` started for these workers; without `names`, all of it, the daemon and the server too. */
export async function down(context: Context, names: string[], remove: boolean): Promise<Down> {
  const { project, env } = context;
  const { root } = project;
  // A worker that has left the table may still have an agent.
  const all = new Set([...project.workers.map(({ name }) => name), ...listNames(dirname(Desk.of(root, "any").folder))]);
  const chosen = names.length > 0 ? names.map((name) => workerNamed(project, name).name) : [...all];
  if (remove) refuseLoss(context);

  const server = { socket: tmuxSocketOf(project) ?? "", env };
  const result = await withLaunchLock(root, async (): Promise<Down> => {
    const launched = chosen.filter((name) => Desk.of(root, name).launch(root));
    const wasUp = launched.filter((name) => Desk.of(root, name).launch(root)?.isUp);
    const listed = await listPanes(server);
    const panes = Array.isArray(listed) ? listed : [];
    await Promise.all(launched.map((name) => takeDown(server, panes, root, name)));
    if (names.length > 0) return { ended: wasUp, daemon_stopped: false, removed: [] };

    const { stopped } = await stopDaemon(root);
    // Never a server that a person or upstream's launcher named.
    if (launched.length > 0 && nameOf(server.socket) === nameOf(privateSocket(root, env))) {
      await ensureServer(server);
      await tmux(server, [["kill-server"]]);
      discard(server.socket);
    }
    return { ended: wasUp, daemon_stopped: stopped, removed: [] };
  });
  // The agents may have written more before they ended.
  return remove ? { ...result, removed: await removeProject(context) } : result;
}

async function takeDown(server: Server, panes: Pane[], root: string, name: string): Promise<void> {
  const desk = Desk.of(root, name);
  const record = desk.launch(root);
  const pane = launchedPane(panes, root, name);
  const own = pane?.launch ? pane : undefined;
  await endProcesses(desk, own);
  if (own) await tmux(server, [["kill-pane", "-t", own.id]]);
  desk.clear();
  if (record) desk.recordLaunch({ ...record, isUp: false, at: Date.now(), gaveUp: undefined });
}
