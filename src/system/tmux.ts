import type { ChildResult, Environment } from "./child.ts";
import { runChild } from "./child.ts";
import { exists } from "./fs/read.ts";

const DEADLINE_MS = 3000;

export interface Server {
  socket: string;
  env: Environment;
}

/** Each command is its own list. tmux reads an argument's trailing `;` as a separator unless it is escaped. */
export function tmux(server: Server, commands: string[][], input?: string): Promise<ChildResult> {
  const args = commands.flatMap((command) => [";", ...command.map((word) => word.replace(/;$/, "\\;"))]).slice(1);
  // Without -u, tmux under the C locale prints `_` for tabs and for letters outside ASCII.
  // -f counts only for a server that this starts, which a person's plugins and settings must not shape.
  const flags = ["-u", "-f", "/dev/null", "-S", server.socket];
  return runChild("tmux", [...flags, ...args], { deadlineMs: DEADLINE_MS, env: server.env, input });
}

/** One word of a command that tmux itself parses. */
export function tmuxWord(text: string): string {
  const escaped = text.replace(/["\\$~]/g, "\\$&");
  return `"${escaped.replace(/(?=\p{ASCII})\p{Cc}/gu, (control) => `\\${control.charCodeAt(0).toString(8).padStart(3, "0")}`)}"`;
}

/** The name that tmux gives a session which was asked for as `name`. */
export function sessionName(name: string): string {
  return name.replace(/[.:]/g, "_");
}

/** Options of ours, which stay with a pane wherever it is moved. */
export const PANE_TAG = "@swarmforge-worker";
export const LAUNCH_TAG = "@swarmforge-launch";
/** Set on a session once its agent's pane is known, so that no other pane is taken for it when that one has closed. */
export const SESSION_TAG = "@swarmforge-tagged";

export interface Pane {
  id: string;
  /** Several, where sessions are grouped or a window is linked. */
  sessions: string[];
  pid: number;
  dead: boolean;
  inputOff: boolean;
  /** Keys sent to it would reach the window's other panes too. */
  synchronized: boolean;
  /** The program in its foreground, and the folder that it is in. */
  command: string;
  folder: string;
  /** When its window last had output, and when a client that shows it last sent input. Both count whole seconds. */
  outputAt: number;
  inputAt: number;
  tag: string;
  launch: string;
  isSessionTagged: boolean;
}

const PANE_FIELDS = [
  ...["pane_id", "session_name", "pane_pid", "pane_dead", "pane_input_off", "pane_synchronized"],
  ...["window_activity", PANE_TAG, LAUNCH_TAG, SESSION_TAG, "pane_current_command", "pane_current_path"],
];

const format = (label: string, fields: string[]): string => [label, ...fields.map((name) => `#{${name}}`)].join("\t");

/** Why tmux listed nothing. `isAbsent` proves that no server listens; without it, one may. */
export interface NoPanes {
  reason: string;
  isAbsent: boolean;
}

/** Every pane of the server, oldest first. */
export async function listPanes(server: Server): Promise<Pane[] | NoPanes> {
  if (!exists(server.socket)) return { reason: "the socket does not exist", isAbsent: true };
  const { ok, stdout, stderr } = await tmux(server, [
    ["list-panes", "-a", "-F", format("pane", PANE_FIELDS)],
    ["list-clients", "-F", format("client", ["client_session", "client_activity"])],
  ]);
  if (!ok && /^no current target/.test(stderr)) return [];
  if (!ok) return { reason: stderr.trim() || "tmux failed", isAbsent: /^no server running/.test(stderr) };
  const panes = new Map<string, Pane>();
  for (const [label, ...fields] of stdout.split("\n").map((line) => line.split("\t"))) {
    if (label === "pane") addPane(panes, fields);
    if (label !== "client") continue;
    for (const pane of panes.values())
      if (pane.sessions.includes(fields[0] ?? "")) pane.inputAt = Math.max(pane.inputAt, Number(fields[1]) * 1000);
  }
  return [...panes.values()].sort((a, b) => Number(a.id.slice(1)) - Number(b.id.slice(1)));
}

function addPane(panes: Map<string, Pane>, fields: string[]): void {
  const [id = "", session = "", pid, dead, inputOff, synchronized, activity, ...rest] = fields;
  const [tag = "", launch = "", sessionTag, command = "", folder = ""] = rest;
  const known = panes.get(id);
  panes.set(id, {
    id,
    sessions: [...(known?.sessions ?? []), session],
    pid: Number(pid),
    dead: dead === "1",
    inputOff: inputOff === "1",
    synchronized: synchronized === "1",
    command,
    folder,
    outputAt: Number(activity) * 1000,
    inputAt: 0,
    tag,
    launch,
    isSessionTagged: sessionTag === "1" || (known?.isSessionTagged ?? false),
  });
}

/** What a pane shows. `rows` keep their colours, as escape sequences. */
export interface Capture {
  rows: string[];
  width: number;
  cursor: { x: number; y: number; isVisible: boolean };
  isAlternate: boolean;
  title: string;
  /** What `POSITION` was. */
  position: string;
}

/** Changes when the cursor moves or the screen scrolls, as either does when a dialog opens or a person types. */
export const POSITION = "#{cursor_x}:#{cursor_y}:#{cursor_flag}:#{history_size}";
/** tmux refuses a command line of more than about 16 kB. */
const CAPTURES_AT_ONCE = 32;

/** By pane id. A pane that has closed meanwhile is missing, and so may others be. */
export async function capturePanes(server: Server, ids: string[]): Promise<Map<string, Capture>> {
  // No screen can contain this line by chance, or by design.
  const label = `pane-${Math.random()}`;
  const heading = `${label}\t#{pane_id}\t${POSITION}\t#{pane_width}\t#{alternate_on}\t#{pane_title}`;
  const captures = new Map<string, Capture>();
  for (let start = 0; start < ids.length; start += CAPTURES_AT_ONCE) {
    const commands = ids.slice(start, start + CAPTURES_AT_ONCE).flatMap((id) => [
      ["display-message", "-p", "-t", id, heading],
      ["capture-pane", "-p", "-e", "-t", id],
    ]);
    for (const section of (await tmux(server, commands)).stdout.split(`${label}\t`).slice(1)) {
      const [first = "", ...rows] = section.split("\n").slice(0, -1);
      const [id = "", position = "", width, alternate, title = ""] = first.split("\t");
      const [x = 0, y = 0, flag] = position.split(":").map(Number);
      const cursor = { x, y, isVisible: flag === 1 };
      if (rows.length > 0)
        captures.set(id, { rows, width: Number(width), cursor, isAlternate: alternate === "1", title, position });
    }
  }
  return captures;
}

export async function captureHistory(server: Server, pane: Pane): Promise<string | undefined> {
  const { ok, stdout } = await tmux(server, [["capture-pane", "-p", "-S", "-", "-t", pane.id]]);
  return ok ? stdout : undefined;
}
