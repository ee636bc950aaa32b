import type { Adapter, LaunchRequest } from "../adapter.ts";
import { readAnyScreen } from "./read-screen.ts";

/** Upstream's launcher gives grok these, and also a mode that skips its permission prompts. */
function grokCommand({ worker, args, prompt }: LaunchRequest): string[] {
  return ["grok", "--cwd", worker.worktree, ...args, "--minimal", "--rules", prompt, "--verbatim", prompt];
}

/** For any other program. It gets its instructions as a file, and is woken by typing. */
export const generic: Adapter = {
  name: "generic",
  runsAs: () => false,
  read: readAnyScreen,
  launch: (request) => ({
    command: request.program === "grok" ? grokCommand(request) : [request.program, ...request.args],
    env: { SWARMFORGE_PROMPT: request.desk.path("prompt.md") },
  }),
};
