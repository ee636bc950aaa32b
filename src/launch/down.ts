import { rmSync } from "node:fs";
import { dirname } from "@std/path";
import { workerNamed } from "../project/acting-worker.ts";
import type { Context } from "../project/context.ts";
import { tmuxSocketOf } from "../project/project.ts";
import { Desk } from "../store/desk.ts";
import { discard } from "../system/fs/durable.ts";
import { listNames } from "../system/fs/read.ts";
import type { Pane, Server } from "../system/tmux.ts";
import { listPanes, tmux } from "../system/tmux.ts";
import { endProcesses, launchedPane, withLaunchLock } from "./agent-process.ts";
import { stopDaemon } from "./daemon/stop-daemon.ts";
import { refuseLoss, removeProject } from "./remove-project.ts";
import { ensureServer, isPrivateSocket } from "./server.ts";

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
    const { launched, wasUp } = await takeAllDown(server, root, chosen);
    if (names.length > 0) return { ended: wasUp, daemon_stopped: false, removed: [] };

    const { stopped } = await stopDaemon(root);
    // Never a server that a person or upstream's launcher named.
    if (launched.some(({ from }) => isPrivateSocket(server.socket, from, env))) {
      await ensureServer(server);
      await tmux(server, [["kill-server"]]);
      discard(server.socket);
    }
    return { ended: wasUp, daemon_stopped: stopped, removed: [] };
  });
  // The agents may have written more before they ended.
  return remove ? { ...result, removed: await removeProject(context) } : result;
}

async function takeAllDown(
  server: Server,
  root: string,
  names: string[],
): Promise<{ launched: { name: string; from: string }[]; wasUp: string[] }> {
  const launched = names.flatMap((name) => {
    const from = Desk.of(root, name).launchedFrom(root);
    return from === undefined ? [] : { name, from };
  });
  const wasUp = launched.flatMap(({ name, from }) => (Desk.of(root, name).launch(from)?.isUp ? name : []));
  const listed = launched.length > 0 ? await listPanes(server) : [];
  await Promise.all(launched.map((agent) => takeDown(server, Array.isArray(listed) ? listed : [], root, agent)));
  return { launched, wasUp };
}

/** For workers that are being removed. Call under the launch lock. */
export async function dismissAgents({ project, env }: Context, names: string[]): Promise<void> {
  await takeAllDown({ socket: tmuxSocketOf(project) ?? "", env }, project.root, names);
  for (const name of names) rmSync(Desk.of(project.root, name).folder, { recursive: true, force: true });
}

async function takeDown(
  server: Server,
  panes: Pane[],
  root: string,
  { name, from }: { name: string; from: string },
): Promise<void> {
  const desk = Desk.of(root, name);
  const record = desk.launch(from);
  const pane = launchedPane(panes, from, name);
  const own = pane?.launch ? pane : undefined;
  await endProcesses(new Desk(desk.folder.replace(root, () => from)), own);
  if (own) await tmux(server, [["kill-pane", "-t", own.id]]);
  desk.clear();
  if (record) desk.recordLaunch({ ...record, isUp: false, at: Date.now(), gaveUp: undefined });
}
