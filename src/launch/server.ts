// The tmux server that `up` keeps for one project.

import { lstatSync, mkdirSync } from "node:fs";
import { dirname } from "@std/path";
import type { Environment } from "../system/child.ts";
import { eventually } from "../system/clock.ts";
import { sha256 } from "../system/digest.ts";
import { Failure } from "../system/failure.ts";
import { nameOf } from "../system/fs/paths.ts";
import { exists } from "../system/fs/read.ts";
import { processTable, signal } from "../system/processes.ts";
import type { Pane, Server } from "../system/tmux.ts";
import { listPanes, tmux, tmuxWord } from "../system/tmux.ts";
import { linesToText } from "../text/lines.ts";

/** Under /tmp, as a socket's path must be short. */
export function privateSocket(root: string, env: Environment): string {
  return `${env.TMUX_TMPDIR || "/tmp"}/swarmforge-${process.getuid?.()}/${sha256(root).slice(0, 16)}`;
}

/** Whoever can reach the socket can run commands as this user. */
function makeSocketFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0) return;
  throw new Failure(
    "environment",
    "unsafe-socket",
    `${folder} must be a folder of your own that others cannot open. Remove it, or set TMUX_TMPDIR.`,
  );
}

const OPTIONS: [name: string, value: string][] = [
  ["exit-empty", "off"],
  // An agent that has ended leaves its last lines to be read, and its pane to be used again.
  ["remain-on-exit", "on"],
  ["history-limit", "10000"],
  // Agents use Escape by itself, which tmux would otherwise hold back for half a second.
  ["escape-time", "10"],
  // Attaching must not change what the next agent is started with.
  ["update-environment", ""],
];

export async function tmuxOrFail(server: Server, commands: string[][], input?: string): Promise<string> {
  const { ok, stdout, stderr } = await tmux(server, commands, input);
  if (ok) return stdout;
  throw new Failure("environment", "tmux-failed", `tmux failed at ${server.socket}: ${stderr.trim()}`);
}

/** Cleaners of /tmp delete the sockets of servers that run for days. tmux makes its own again on SIGUSR1. */
async function restoreSocket({ socket }: Server): Promise<void> {
  const owner = (await processTable()).find(({ parent, group, pid, words }) => {
    const line = pid === group && parent !== process.pid ? words().join(" ") : "";
    return /^\S*tmux/.test(line) && line.includes(`-S ${socket} start-server`);
  });
  if (!owner) return;
  signal(owner.pid, "SIGUSR1");
  await eventually(() => exists(socket), 2000);
}

/** Starts the server unless it runs, and gives its panes. */
export async function ensureServer(server: Server): Promise<Pane[]> {
  makeSocketFolder(dirname(server.socket));
  if (!exists(server.socket)) await restoreSocket(server);
  await tmuxOrFail(server, [["start-server"], ...OPTIONS.map((option) => ["set-option", "-g", ...option])]);
  const panes = await listPanes(server);
  if (Array.isArray(panes)) return panes;
  throw new Failure("environment", "tmux-failed", `tmux does not answer at ${server.socket}: ${panes.reason}`);
}

/** Makes `server.env` what new agents get. It goes through a pipe, since others can read a command line. */
export async function handOverEnvironment(server: Server): Promise<void> {
  const listing = await tmuxOrFail(server, [["show-environment", "-g"]]);
  const stale = [...listing.matchAll(/^([^=\s]+)=/gm)].flatMap(([, name = ""]) => (name in server.env ? [] : name));
  const commands = [
    ...stale.map((name) => `set-environment -gu -- ${tmuxWord(name)}`),
    ...Object.entries(server.env).map(
      ([name, value = ""]) => `set-environment -g -- ${tmuxWord(name)} ${tmuxWord(value)}`,
    ),
  ];
  await tmuxOrFail(server, [["source-file", "-"]], linesToText(commands));
}

/** Without what belongs to the shell, the pane or the agent that `up` was typed in. */
export function environmentToHandOver(env: Environment): Environment {
  const isOwn = (name: string): boolean =>
    /^(_|PWD|OLDPWD|SHLVL|TMUX|TMUX_PANE|SWARMFORGE_(ROLE|DESK|PROMPT|ORIGIN))$/.test(name);
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => name !== "" && value !== undefined && !isOwn(name)),
  );
}

/** By its name alone, since the folder depends on the environment. */
export function isPrivateSocket(socket: string, root: string, env: Environment): boolean {
  return nameOf(socket) === nameOf(privateSocket(root, env));
}
