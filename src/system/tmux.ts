import type { Environment } from "./child.ts";
import { type ChildResult, runChild } from "./child.ts";

const DEADLINE_MS = 3000;

export interface Server {
  socket: string;
  env: Environment;
}

export interface Pane {
  id: string;
  dead: boolean;
  /** Copy mode or another, which takes keys away from the program. */
  inMode: boolean;
  /** Keys sent to it would reach the window's other panes too. */
  synchronized: boolean;
  tty: string;
  command: string;
  /** When an attached client last sent input to this session, in milliseconds since the epoch. */
  activeAt?: number;
}

/** Each command is its own list. tmux reads an argument's trailing `;` as a separator unless it is escaped. */
function tmux(server: Server, ...commands: string[][]): Promise<ChildResult> {
  const args = commands.flatMap((command) => [";", ...command.map((word) => word.replace(/;$/, "\\;"))]).slice(1);
  // Without -u, tmux under the C locale prints `_` for tabs and for letters outside ASCII.
  return runChild("tmux", ["-u", "-S", server.socket, ...args], { deadlineMs: DEADLINE_MS, env: server.env });
}

const format = (...fields: string[]): string => fields.map((field) => `#{${field}}`).join("\t");

/** The first pane of the first window of every session, by exact session name; or why tmux gave none. */
export async function firstPanes(server: Server): Promise<Map<string, Pane> | string> {
  const paneFields = format(
    "pane_id",
    "pane_dead",
    "pane_in_mode",
    "pane_synchronized",
    "pane_tty",
    "pane_current_command",
  );
  const { ok, stdout, stderr } = await tmux(
    server,
    ["list-panes", "-a", "-F", `pane\t#{session_name}\t${paneFields}`],
    ["list-clients", "-F", `client\t${format("client_session", "client_activity")}`],
  );
  if (!ok) return stderr.trim() || "tmux failed";
  const panes = new Map<string, Pane>();
  for (const line of stdout.split("\n")) {
    const [kind, session = "", first = "", dead, inMode, synchronized, tty = "", command = ""] = line.split("\t");
    const known = panes.get(session);
    // Panes are listed in the order of their window and pane indexes.
    if (kind === "pane" && !known) {
      panes.set(session, {
        id: first,
        dead: dead === "1",
        inMode: inMode !== "0",
        synchronized: synchronized === "1",
        tty,
        command,
      });
    } else if (kind === "client" && known) {
      known.activeAt = Math.max(known.activeAt ?? 0, Number(first) * 1000);
    }
  }
  return panes;
}

export function captureScreen(server: Server, pane: Pane): Promise<ChildResult> {
  return tmux(server, ["capture-pane", "-p", "-J", "-t", pane.id]);
}

export function captureHistory(server: Server, pane: Pane): Promise<ChildResult> {
  return tmux(server, ["capture-pane", "-p", "-S", "-", "-t", pane.id]);
}

/** Leaves any mode first: keys sent into copy mode are lost, and can block tmux for ever. */
function send(server: Server, pane: Pane, keys: string[]): Promise<ChildResult> {
  const leaveMode = pane.inMode ? [["copy-mode", "-q", "-t", pane.id]] : [];
  const sending = ["send-keys", "-t", pane.id, ...keys];
  const setting = ["-t", pane.id, "synchronize-panes"];
  const alone = pane.synchronized
    ? [["set-option", "-p", ...setting, "off"], sending, ["set-option", "-pu", ...setting]]
    : [sending];
  return tmux(server, ...leaveMode, ...alone);
}

export function sendText(server: Server, pane: Pane, text: string): Promise<ChildResult> {
  return send(server, pane, ["-l", "--", text]);
}

/** `key` is one raw byte as two hex digits, or a tmux key name. */
export function sendKey(server: Server, pane: Pane, key: string): Promise<ChildResult> {
  return send(server, pane, /^[0-7][0-9a-f]$/i.test(key) ? ["-H", key] : ["--", key]);
}
