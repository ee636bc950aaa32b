// `up` can give Gemini no hooks. It reads them only from the user's settings and extensions, from the worktree, and
// from system files, which it skips unless root owns them and every folder above. So it is read and woken by its pane.

import { relative } from "@std/path";
import type { Desk } from "../../store/desk.ts";
import { usageError } from "../../system/failure.ts";
import { linesToText } from "../../text/lines.ts";
import { quoted, shellLine } from "../../text/wording.ts";
import type { Adapter, HookReply, Launch, LaunchRequest } from "../adapter.ts";
import { CONVERSATION } from "../adapter.ts";
import { wakeAtTurnEnd } from "../channel.ts";
import { policyFor } from "./policy.ts";
import { readGeminiScreen } from "./read-screen.ts";
import { userPolicies } from "./user-policies.ts";

/** Gemini's exit code for bad input, such as a session id that is in use. */
const INPUT_ERROR = 42;

function policyFlags({ args, desk, worker, env }: LaunchRequest): string[] {
  const theirs = args.some((arg) => /^--policy(=|$)/.test(arg)) ? [] : userPolicies(worker.worktree, env);
  const ours = desk.path("policy.toml");
  // The flag is split at commas, which the root's path may have.
  return [...theirs, ours.includes(",") ? relative(worker.worktree, ours) : ours].map((path) => `--policy=${path}`);
}

function launch(request: LaunchRequest): Launch {
  const { args, desk, prompt, hookCommand } = request;
  const flags = [...policyFlags(request), ...args];
  // GEMINI_SYSTEM_MD would replace Gemini's whole system prompt, or the user's.
  const first = `--prompt-interactive=${prompt}`;
  const files = { "policy.toml": policyFor(request) };
  if (args.some((arg) => /^(-r|--resume|--session-id|--session-file)(=|$)/.test(arg)))
    return { command: ["gemini", first, ...flags], files };

  const session = linesToText([
    "# Begins a session, or continues it if it exists: after a crash, or when Gemini restarts itself once it is trusted.",
    `id=$(printf '{"session_id":"%s"}' "$1" | ${shellLine(hookCommand("session"))}) || exit`,
    `gemini --session-id "$id" ${shellLine([first, ...flags])}`,
    "code=$?",
    `[ $code = ${INPUT_ERROR} ] || exit $code`,
    `exec gemini --resume "$id" ${shellLine(flags)}`,
  ]);
  const command = ["/bin/sh", desk.path("session")];
  return { command, resume: [...command, CONVERSATION], files: { ...files, session } };
}

/** `session` names the conversation before Gemini starts. `stop` serves an AfterAgent hook in the user's own settings. */
async function hook(event: string, desk: Desk, payload: () => Record<string, unknown>): Promise<HookReply> {
  if (event !== "session" && event !== "stop") throw usageError(`Gemini has no hook ${quoted(event)}.`);
  const { session_id } = payload();
  const given = typeof session_id === "string" && session_id !== "" ? session_id : undefined;
  if (event === "session") {
    const id = given ?? crypto.randomUUID();
    desk.setReport("busy", id);
    return { stdout: id };
  }
  desk.setReport("idle", given);
  // It never waits for a wake, as that would hold back what a person types.
  const reason = wakeAtTurnEnd(desk);
  return { stdout: JSON.stringify(reason === undefined ? {} : { decision: "deny", reason }) };
}

export const gemini: Adapter = {
  name: "gemini",
  runsAs: (program) => /(^|\/)gemini(\.js)?$|\/@google\/gemini-cli\//.test(program),
  read: readGeminiScreen,
  launch,
  hook,
};
