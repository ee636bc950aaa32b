import type { Context } from "../../project/context.ts";
import { tmuxSocketOf } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { TYPING_MS } from "../../protocol/wake.ts";
import { bestEffort } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import { foregroundOf } from "../../system/processes.ts";
import type { Pane, Server } from "../../system/tmux.ts";
import { captureScreen, firstPanes } from "../../system/tmux.ts";
import { isBareShell, isShell, showsDialog } from "./screen.ts";

export type ServerLook = { server: Server; panes: Map<string, Pane>; obstacle?: undefined } | { obstacle: Obstacle };
export type PaneLook = { server: Server; pane: Pane; obstacle?: undefined } | { obstacle: Obstacle };

const blocked = (code: Obstacle["code"], text: string): { obstacle: Obstacle } => ({ obstacle: { code, text } });

export async function lookAtServer({ project, env }: Context): Promise<ServerLook> {
  const socket = bestEffort(() => tmuxSocketOf(project));
  if (!socket) return blocked("no-socket", "no tmux socket is named in .swarmforge/tmux-socket");
  const server = { socket, env };
  const panes = exists(socket) ? await firstPanes(server) : "the socket does not exist";
  return typeof panes === "string"
    ? blocked("no-server", `tmux does not answer at ${socket}: ${panes}`)
    : { server, panes };
}

export function paneOf(look: ServerLook, { session }: Worker): PaneLook {
  if (look.obstacle) return look;
  const pane = look.panes.get(session);
  return pane ? { server: look.server, pane } : blocked("no-session", `there is no tmux session '${session}'`);
}

export async function dialogIn(server: Server, pane: Pane): Promise<Obstacle | undefined> {
  const { ok, stdout, stderr } = await captureScreen(server, pane);
  if (!ok) return { code: "tmux-failed", text: stderr.trim() };
  return showsDialog(stdout) ? { code: "dialog", text: "its pane shows a permission dialog" } : undefined;
}

/** The agent's pane, or why nothing may be typed into it now. */
export async function lookAtPane(serverLook: ServerLook, worker: Worker, allowShell: boolean): Promise<PaneLook> {
  const look = paneOf(serverLook, worker);
  if (look.obstacle) return look;
  const { server, pane } = look;
  if (pane.dead) return blocked("dead-pane", "its pane is dead");
  if (!allowShell && isShell(pane.command) && isBareShell(await foregroundOf(pane.tty))) {
    return blocked("bare-shell", `its pane runs a bare shell (${pane.command}), no agent`);
  }
  const dialog = await dialogIn(server, pane);
  if (dialog) return { obstacle: dialog };
  // tmux counts whole seconds. Activity that lies in the future comes from before the clock was set back.
  const quietMs = Date.now() - (pane.activeAt ?? 0);
  return quietMs > -1000 && quietMs < TYPING_MS + 1000 ? blocked("typing", "a person is typing in its session") : look;
}
