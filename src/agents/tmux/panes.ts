import { statePath } from "../../project/layout.ts";
import { type Project, type Role, tmuxSocketOf } from "../../project/project.ts";
import { type Obstacle, TYPING_MS } from "../../protocol/wake.ts";
import { bestEffort } from "../../system/failure.ts";
import { writeDurably } from "../../system/fs/durable.ts";
import { exists } from "../../system/fs/read.ts";
import { foregroundOf } from "../../system/processes.ts";
import { captureHistory, captureScreen, firstPanes, type Pane } from "../../system/tmux.ts";
import { isBareShell, isShell, showsDialog } from "./screen.ts";

export type TmuxServer = { socket: string; panes: Map<string, Pane>; obstacle?: undefined } | { obstacle: Obstacle };
export type PaneLook = { socket: string; pane: Pane; obstacle?: undefined } | { obstacle: Obstacle };

const blocked = (code: Obstacle["code"], text: string): { obstacle: Obstacle } => ({ obstacle: { code, text } });

export async function lookAtServer(project: Project): Promise<TmuxServer> {
  const socket = bestEffort(() => tmuxSocketOf(project));
  if (!socket) return blocked("no-socket", "no tmux socket is named in .swarmforge/tmux-socket");
  const panes = exists(socket) ? await firstPanes(socket) : "the socket does not exist";
  return typeof panes === "string"
    ? blocked("no-server", `tmux does not answer at ${socket}: ${panes}`)
    : { socket, panes };
}

function paneOf(server: TmuxServer, role: Role): PaneLook {
  if (server.obstacle) return server;
  const pane = server.panes.get(role.session);
  return pane ? { socket: server.socket, pane } : blocked("no-session", `there is no tmux session '${role.session}'`);
}

export async function dialogIn(socket: string, pane: Pane): Promise<Obstacle | undefined> {
  const { ok, stdout, stderr } = await captureScreen(socket, pane);
  if (!ok) return { code: "tmux-failed", text: stderr.trim() };
  return showsDialog(stdout) ? { code: "dialog", text: "its pane shows a permission dialog" } : undefined;
}

/** The agent's pane, or why nothing may be typed into it now. */
export async function lookAtPane(server: TmuxServer, role: Role, allowShell: boolean): Promise<PaneLook> {
  const look = paneOf(server, role);
  if (look.obstacle) return look;
  const { socket, pane } = look;
  if (pane.dead) return blocked("dead-pane", "its pane is dead");
  if (!allowShell && isShell(pane.command) && isBareShell(await foregroundOf(pane.tty))) {
    return blocked("bare-shell", `its pane runs a bare shell (${pane.command}), no agent`);
  }
  const dialog = await dialogIn(socket, pane);
  if (dialog) return { obstacle: dialog };
  // tmux counts whole seconds. Activity that lies in the future comes from before the clock was set back.
  const quietMs = Date.now() - (pane.activeAt ?? 0);
  return quietMs > -1000 && quietMs < TYPING_MS + 1000 ? blocked("typing", "a person is typing in its session") : look;
}

/** Saves each role's scrollback for the dashboard. Without a pane to capture it does nothing. */
export async function archivePanes(project: Project, roles: Role[]): Promise<void> {
  const stub = process.env.SWARMFORGE_PANE_STUB;
  const server = stub === undefined ? await lookAtServer(project) : undefined;
  for (const role of roles) {
    const look = server && paneOf(server, role);
    const capture = look && !look.obstacle ? await captureHistory(look.socket, look.pane) : undefined;
    const text = capture?.ok ? capture.stdout : stub;
    if (text !== undefined) writeDurably(`${statePath(project.root, "sessions")}/${role.name}/pane.txt`, text);
  }
}
