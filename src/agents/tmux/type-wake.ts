import type { Worker } from "../../project/roles.ts";
import type { WakeSettings } from "../../protocol/formats/config-json.ts";
import { sleep } from "../../system/clock.ts";
import { sendKey, sendText } from "../../system/tmux.ts";
import type { WakeResult } from "../adapter.ts";
import type { ServerLook } from "./panes.ts";
import { dialogIn, lookAtPane } from "./panes.ts";

const BETWEEN_KEYS_MS = 50;

/** Types one wake into the worker's pane, unless something is in the way or it is no longer `needed`. */
export async function typeWake(
  serverLook: ServerLook,
  worker: Worker,
  settings: WakeSettings,
  needed: () => boolean,
): Promise<WakeResult> {
  const look = await lookAtPane(serverLook, worker, settings.allowShell);
  if (look.obstacle) return look.obstacle;
  if (!needed()) return "needless";
  const { server, pane } = look;
  let sent = await sendText(server, pane, settings.message);
  if (sent.ok) {
    // Agents' prompts take a return that closely follows text for part of a paste.
    await sleep(settings.pauseMs);
    const dialog = await dialogIn(server, pane);
    if (dialog) return dialog;
  }
  for (const [index, key] of settings.keys.entries()) {
    if (!sent.ok) break;
    if (index > 0) await sleep(BETWEEN_KEYS_MS);
    sent = await sendKey(server, { ...pane, inMode: false }, key);
  }
  return sent.ok ? "typed" : { code: "tmux-failed", text: sent.stderr.trim() || "tmux send-keys failed" };
}
