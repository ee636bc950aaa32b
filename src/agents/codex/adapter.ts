import type { Desk } from "../../store/desk.ts";
import { usageError } from "../../system/failure.ts";
import { quoted } from "../../text/wording.ts";
import type { Adapter, HookReply } from "../adapter.ts";
import { launchCodex } from "./launch.ts";
import { readCodexScreen } from "./read-screen.ts";

async function hook(event: string, desk: Desk): Promise<HookReply | undefined> {
  if (event === "trusted") return { exitCode: (await (await import("./trust.ts")).isTrusted(desk)) ? 0 : 1 };
  if (event !== "bridge") throw usageError(`Codex has no hook ${quoted(event)}.`);
  await (await import("./bridge.ts")).runBridge(desk, process.ppid);
  return undefined;
}

export const codex: Adapter = {
  name: "codex",
  // Its releases, which Homebrew installs as they are, name the program by its platform.
  runsAs: (program) => /(^|\/)codex(-(x86_64|aarch64)-[\w-]+)?$|\/@openai\/codex\/bin\/codex\.js$/.test(program),
  read: readCodexScreen,
  launch: launchCodex,
  hook,
};
