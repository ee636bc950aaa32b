// Plain `codex` shares one server, whose commands get the environment of whoever started it. So each worker has a
// server of its own, which the TUI and our bridge both attach to.

import { linesToText } from "../../text/lines.ts";
import { shellLine, shellWord } from "../../text/wording.ts";
import type { Launch, LaunchRequest } from "../adapter.ts";
import { CONVERSATION } from "../adapter.ts";
import type { Facts } from "./desk-files.ts";
import { FACTS, SOCKET } from "./desk-files.ts";
import type { Option } from "./options.ts";
import { isForServer, optionsOf, setsPermissions, wordsOf, worksRemotely } from "./options.ts";
import { settingsFor } from "./settings.ts";

const SCRIPT = "attach";

/** With its server inside it, which no bridge can reach. */
function standalone(options: Option[], flags: string[]): string[] {
  const hasServer = options.some(({ name }) => ["--no-daemon", "--remote", "--cloud"].includes(name));
  return ["codex", ...(hasServer ? [] : ["--no-daemon"]), ...flags, ...wordsOf(options)];
}

function attachScript({ desk, worker, hookCommand }: LaunchRequest, options: Option[], flags: string[]): string {
  const [socket, address] = [shellWord(desk.path(SOCKET)), `unix://${desk.path(SOCKET)}`];
  const server = ["codex", "app-server", "--listen", address, ...flags, ...wordsOf(options.filter(isForServer))];
  // It refuses to set permissions in a resumed thread, which keeps its own.
  const resumed = options.filter((option) => !setsPermissions(option));
  return linesToText([
    "# Starts this worker's own server, and then Codex attached to it. Codex runs by itself if the server cannot.",
    `rm -f ${socket}`,
    `${shellLine(server)} </dev/null >>${shellWord(desk.path("background.log"))} 2>&1 &`,
    `until [ -S ${socket} ]; do`,
    `  kill -0 $! 2>/dev/null || exec ${shellLine(standalone(options, flags))}`,
    "  sleep 0.05",
    "done",
    `if [ -z "$1" ]; then set -- ${shellLine(wordsOf(options))}; else set -- resume "$1" ${shellLine(wordsOf(resumed))}; fi`,
    // An attached TUI asks for trust only in a folder that it is given, and then even if the root's trust covers that.
    `${shellLine(hookCommand("trusted"))} || set -- "$@" --cd ${shellWord(worker.worktree)}`,
    `exec codex "$@" --remote ${shellWord(address)}`,
  ]);
}

export function launchCodex(request: LaunchRequest): Launch {
  const { flags, profile, options } = settingsFor(request, optionsOf(request.args));
  // Codex asks about nothing inside its sandbox, so it would follow advice that `status` means for the operator.
  const env = profile === undefined ? undefined : { SWARMFORGE_AGENT_ONLY: "1" };
  if (!options.every(worksRemotely)) return { command: standalone(options, flags), env };
  const facts: Facts = { root: request.root, worktree: request.worker.worktree, profile };
  const command = ["/bin/sh", request.desk.path(SCRIPT)];
  return {
    command,
    env,
    resume: [...command, CONVERSATION],
    background: [request.hookCommand("bridge")],
    files: { [SCRIPT]: attachScript(request, options, flags), [FACTS]: JSON.stringify(facts) },
  };
}
