import { pathToFileURL } from "node:url";
import type { Desk } from "../../store/desk.ts";
import { bestEffort, usageError } from "../../system/failure.ts";
import { quoted, shellLine } from "../../text/wording.ts";
import type { Adapter, HookReply, Launch, LaunchRequest } from "../adapter.ts";
import { CONVERSATION } from "../adapter.ts";
import { awaitWake } from "../channel.ts";
import { readOpenCodeScreen } from "./read-screen.ts";
import { rulesPlugin } from "./rules-plugin.ts";
import { wakePlugin } from "./wake-plugin.ts";

/** OpenCode joins these lists to those in the user's files, where any other setting would replace theirs. */
function configWith(desk: Desk, { instructions, plugin, ...rest }: Record<string, unknown>): string {
  return JSON.stringify({
    // It rewrites a file that has no schema.
    $schema: "https://opencode.ai/config.json",
    ...rest,
    instructions: [instructions ?? [], desk.path("prompt.md")].flat(),
    plugin: [plugin ?? [], pathToFileURL(desk.path("rules.mjs")).href].flat(),
  });
}

/** Starts it with our settings added to any in OPENCODE_CONFIG_CONTENT, which so stay in the environment. */
function withInlineConfig({ env, hookCommand }: LaunchRequest): string[] {
  if (!bestEffort(() => JSON.parse(env.OPENCODE_CONFIG_CONTENT || "{}")))
    throw usageError("OPENCODE_CONFIG_CONTENT is not plain JSON. Make it so, or unset OPENCODE_CONFIG.");
  const merged = `$(printf %s "$OPENCODE_CONFIG_CONTENT" | ${shellLine(hookCommand("config"))})`;
  return ["/bin/sh", "-c", `OPENCODE_CONFIG_CONTENT=${merged} && export OPENCODE_CONFIG_CONTENT && exec "$0" "$@"`];
}

function launch(request: LaunchRequest): Launch {
  const { args, desk, env } = request;
  const command = [...(env.OPENCODE_CONFIG ? withInlineConfig(request) : []), "opencode", ...args];
  return {
    command,
    resume: [...command, "--session", CONVERSATION],
    env: {
      ...(!env.OPENCODE_CONFIG && { OPENCODE_CONFIG: desk.path("opencode.json") }),
      // Nothing else can name a plugin for the TUI, so a user who has this variable gets typed wakes.
      ...(!env.OPENCODE_TUI_CONFIG && { OPENCODE_TUI_CONFIG: desk.path("tui.json") }),
    },
    files: {
      "opencode.json": configWith(desk, {}),
      "tui.json": JSON.stringify({ plugin: [pathToFileURL(desk.path("wake.mjs")).href] }),
      "rules.mjs": rulesPlugin(request),
      "wake.mjs": wakePlugin(request),
    },
  };
}

async function hook(event: string, desk: Desk, payload: () => Record<string, unknown>): Promise<HookReply | undefined> {
  if (event === "wait") return { stdout: await awaitWake(desk) };
  if (event === "config") return { stdout: configWith(desk, payload()) };
  if (event !== "report") throw usageError(`OpenCode has no hook ${quoted(event)}.`);
  const { state, session } = payload();
  if ((state === "idle" || state === "busy" || state === "limited") && typeof session === "string")
    desk.setReport(state, session);
  return undefined;
}

export const opencode: Adapter = {
  name: "opencode",
  // npm's launcher runs a copy that is named .opencode or opencode.exe.
  runsAs: (program) => /(^|\/)\.?opencode(\.exe)?$/.test(program),
  read: readOpenCodeScreen,
  launch,
  hook,
};
