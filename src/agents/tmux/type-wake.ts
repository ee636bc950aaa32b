import type { Role } from "../../project/project.ts";
import type { WakeSettings } from "../../protocol/formats/config-json.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { sleep } from "../../system/clock.ts";
import { sendKey, sendText } from "../../system/tmux.ts";
import { dialogIn, lookAtPane, type TmuxServer } from "./panes.ts";

const BETWEEN_KEYS_MS = 50;

/** Types one wake into the role's pane, unless something is in the way or it is no longer `needed`. */
export async function typeWake(
  server: TmuxServer,
  role: Role,
  settings: WakeSettings,
  needed: () => boolean,
): Promise<"typed" | "needless" | Obstacle> {
  const look = await lookAtPane(server, role, settings.allowShell);
  if (look.obstacle) return look.obstacle;
  if (!needed()) return "needless";
  const { socket, pane } = look;
  let sent = await sendText(socket, pane, settings.message);
  if (sent.ok) {
    // Agents' prompts take a return that closely follows text for part of a paste.
    await sleep(settings.pauseMs);
    const dialog = await dialogIn(socket, pane);
    if (dialog) return dialog;
  }
  for (const [index, key] of settings.keys.entries()) {
    if (!sent.ok) break;
    if (index > 0) await sleep(BETWEEN_KEYS_MS);
    sent = await sendKey(socket, { ...pane, inMode: false }, key);
  }
  return sent.ok ? "typed" : { code: "tmux-failed", text: sent.stderr.trim() || "tmux send-keys failed" };
}
