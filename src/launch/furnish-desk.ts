// Writes all that one agent is started with.

import { resolve } from "@std/path";
import type { Launch } from "../agents/adapter.ts";
import { CONVERSATION } from "../agents/adapter.ts";
import { adapterNamed } from "../agents/adapters.ts";
import { EXECUTABLE, SCRIPT_NAMES, shimText } from "../install/shims.ts";
import type { WorkerContext } from "../project/context.ts";
import { isUpstreamProject, launchFolder, scriptsFolder, statePath } from "../project/layout.ts";
import type { Worker } from "../project/roles.ts";
import { protectedPaths, writableFolders } from "../project/sandbox.ts";
import { DESK_VARIABLE, Desk } from "../store/desk.ts";
import { sha256 } from "../system/digest.ts";
import { makeFolder, PRIVATE, writeDurably } from "../system/fs/durable.ts";
import { readText } from "../system/fs/read.ts";
import { linesToText } from "../text/lines.ts";
import { shellWord } from "../text/wording.ts";
import { promptFor } from "./prompt.ts";

const AGENT_COMMANDS = ["claim", "merge", "submit", "return", "complete", "status"];
const GIT_COMMANDS = ["add", "commit", "status", "diff", "log"];

function allowedCommands(root: string): string[][] {
  const isAgents = ([, command]: [string, string]): boolean => AGENT_COMMANDS.includes(command.split(" ")[0] ?? "");
  const scripts = isUpstreamProject(root) ? Object.entries(SCRIPT_NAMES).filter(isAgents) : [];
  return [
    ...AGENT_COMMANDS.map((command) => ["swarmforge", command]),
    ...scripts.map(([script]) => [script]),
    ...GIT_COMMANDS.map((command) => ["git", command]),
  ];
}

const binFolder = (root: string): string => `${launchFolder(root)}/bin`;

export function writeIfChanged(path: string, text: string, mode?: number): void {
  if (readText(path) !== text) writeDurably(path, text, mode);
}

/** This binary, and in an upstream project the shims, for the front of every agent's PATH. */
export function writeBin(root: string): void {
  const scripts = isUpstreamProject(root) ? Object.keys(SCRIPT_NAMES) : [];
  for (const script of scripts) writeIfChanged(`${binFolder(root)}/${script}`, shimText(script), EXECUTABLE);
  writeIfChanged(`${binFolder(root)}/swarmforge`, shimText(undefined), EXECUTABLE);
}

function startScript(root: string, worker: Worker, desk: Desk, launch: Launch): string {
  const line = (words: string[]): string =>
    words.map((word) => (word === CONVERSATION ? '"$1"' : shellWord(word))).join(" ");
  const variables = { SWARMFORGE_ROLE: worker.name, [DESK_VARIABLE]: desk.folder, ...launch.env };
  const path = [
    binFolder(root),
    ...(isUpstreamProject(root) ? [`${statePath(root, "state")}/bin`, scriptsFolder(root)] : []),
  ];
  return linesToText([
    "# Written by swarmforge up. The daemon runs it again, with a conversation to continue, if the agent ends.",
    `cd ${shellWord(worker.worktree)} || exit`,
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `export PATH=${shellWord(path.join(":"))}:"$PATH"`,
    ...(launch.background ?? []).map(
      (words) => `${line(words)} </dev/null >>${shellWord(desk.path("background.log"))} 2>&1 &`,
    ),
    ...(launch.resume ? [`[ -z "$1" ] || exec ${line(launch.resume)}`] : []),
    `exec ${line(launch.command)}`,
  ]);
}

/** Gives a digest of it all, which changes whenever the agent would have to be started again to get it. */
export function furnishDesk({ project, env, worker }: WorkerContext, args: string[]): string {
  const { root } = project;
  const [desk, adapter, prompt] = [Desk.of(root, worker.name), adapterNamed(worker.agent), promptFor(project, worker)];
  const writable = writableFolders(project, worker);
  // A sandbox can open only a folder that exists.
  for (const folder of writable) makeFolder(folder);
  const launch = adapter.launch({
    root,
    worker,
    program: worker.agent.includes("/") ? resolve(root, worker.agent) : worker.agent,
    args,
    prompt,
    desk,
    hookCommand: (event) => [`${binFolder(root)}/swarmforge`, "hook", adapter.name, event, desk.folder],
    allowedCommands: allowedCommands(root),
    writableFolders: writable,
    protectedPaths: protectedPaths(project, worker),
    env,
  });
  const files = { ...launch.files, "prompt.md": prompt, start: startScript(root, worker, desk, launch) };
  for (const [name, text] of Object.entries(files)) writeIfChanged(desk.path(name), text, PRIVATE);
  return sha256(JSON.stringify(files)).slice(0, 16);
}
