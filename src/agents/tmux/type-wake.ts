import type { WakeSettings } from "../../protocol/formats/config-json.ts";
import type { Obstacle } from "../../protocol/wake.ts";
import { sleep, uptime } from "../../system/clock.ts";
import { isAlive } from "../../system/processes.ts";
import type { Pane } from "../../system/tmux.ts";
import { capturePanes, POSITION, tmux, tmuxWord } from "../../system/tmux.ts";
import { generic } from "../generic/adapter.ts";
import { isBlank, screenOf } from "../screen.ts";
import { obstacleIn } from "../state.ts";
import type { Target } from "../watch.ts";
import { isSameText, RECENT_OUTPUT_MS } from "./pane-reader.ts";

/** How long a screen must stay the same. An unknown program shows that it is busy in no other way. */
const STILL_MS = { known: 150, generic: 450 };
/** How long an agent may take to show what was sent to it, on a busy machine. */
const ECHO_MS = 2000;
const POLL_MS = 25;
const BETWEEN_KEYS_MS = 50;

const BUSY: Obstacle = { code: "busy", text: "its screen is changing" };
const notSubmitted = (text: string): Obstacle => ({ code: "not-submitted", text });

export interface Typing {
  target: Target;
  text: string;
  settings: WakeSettings;
  /** Whether an input has a wake of ours in it, and nothing else. */
  isOurs(input: string | undefined): boolean;
  isNeeded(): boolean;
}

/** Types one wake, looking again before each thing that it sends. Gives what stopped it, if anything did. */
export async function typeWake(typing: Typing): Promise<"typed" | "needless" | Obstacle> {
  const { target, text, settings, isOurs } = typing;
  const isGeneric = target.occupant.adapter === generic;
  if (Date.now() - target.pane.outputAt < RECENT_OUTPUT_MS) await sleep(STILL_MS[isGeneric ? "generic" : "known"]);
  const before = await lookAgain(target);
  // A known agent may animate a logo or a clock while it is idle.
  const isStill = isGeneric
    ? isSameText(before.screen, target.screen)
    : before.screen.position === target.screen.position;
  if (!isStill) return BUSY;
  const obstacle = obstacleOf(before, isOurs);
  if (obstacle) return obstacle;
  if (!typing.isNeeded()) return "needless";

  if (!isOurs(before.sight.input)) {
    if (!(await sendIfUnmoved(before, pasting(target.pane, text)))) return BUSY;
    // Some prompts take a return that closely follows text for part of the paste.
    await sleep(settings.pauseMs);
  }
  // A program that shows nothing at all, not even what is typed, has no dialog to answer either.
  const isMute = ({ screen }: Target): boolean => isGeneric && isBlank(screen);
  const hasArrived = (now: Target): boolean => isOurs(now.sight.input) || isMute(now);
  let now = await lookUntil(target, (look) => hasArrived(look) || look.sight.state === "asking");
  if (!hasArrived(now)) return obstacleOf(now, isOurs) ?? notSubmitted("its input did not show the text");

  for (const [index, key] of settings.keys.entries()) {
    if (index > 0) now = await sleep(BETWEEN_KEYS_MS).then(() => lookAgain(target));
    // Once the text has been taken, a further key would go to whatever comes next.
    if (!hasArrived(now)) break;
    const blocking = obstacleOf(now, isOurs);
    if (blocking) return blocking;
    if (!(await sendIfUnmoved(now, pressing(target.pane, key)))) return BUSY;
  }
  // A known agent can hide its input for a moment, with the text still in it.
  const isTaken = ({ sight: { state, input } }: Target): boolean =>
    input === undefined ? isGeneric || state === "busy" || state === "asking" : !isOurs(input);
  const after = await lookUntil(target, isTaken);
  if (isTaken(after)) return "typed";
  return notSubmitted(
    isOurs(after.sight.input) ? "the text is in its input, but was not submitted" : "its input went out of sight",
  );
}

function obstacleOf({ sight }: Target, isOurs: Typing["isOurs"]): Obstacle | undefined {
  return obstacleIn(sight.state, sight.input, isOurs(sight.input));
}

async function lookAgain(target: Target): Promise<Target> {
  const { server, pane, occupant } = target;
  const capture = (await capturePanes(server, [pane.id])).get(pane.id);
  if (!capture || !isAlive(occupant.pid)) throw new Error("its agent went away during the wake");
  const screen = screenOf(capture);
  return { ...target, screen, sight: occupant.adapter.read(screen) };
}

async function lookUntil(target: Target, isEnough: (look: Target) => boolean): Promise<Target> {
  for (const deadline = uptime() + ECHO_MS; ; await sleep(POLL_MS)) {
    const look = await lookAgain(target);
    if (isEnough(look) || uptime() >= deadline) return look;
  }
}

/** A paste reaches this pane alone, whatever is synchronised, and is not refused for a read-only client as keys can be. */
function pasting({ id }: Pane, text: string, flags: string[] = ["-p"]): string[][] {
  const buffer = ["-b", `swarmforge-${id.slice(1)}`];
  return [
    ["set-buffer", ...buffer, "--", text],
    ["paste-buffer", "-d", ...flags, ...buffer, "-t", id],
  ];
}

/** `key` is one raw byte as two hex digits, or a tmux key name. */
function pressing(pane: Pane, key: string): string[][] {
  // tmux pastes a line end as whichever byte it is told.
  if (/^(?!00)[0-7][0-9a-f]$/i.test(key))
    return pasting(pane, "\n", ["-s", String.fromCharCode(Number.parseInt(key, 16))]);
  const sending = ["send-keys", "-t", pane.id, ...(key === "00" ? ["-H"] : ["--"]), key];
  const setting = ["-t", pane.id, "synchronize-panes"];
  return pane.synchronized
    ? [["set-option", "-p", ...setting, "off"], sending, ["set-option", "-pu", ...setting]]
    : [sending];
}

/**
 * tmux itself checks that the cursor is where it was at the last look, in the same step as it sends. Between two calls
 * of ours there would be time for a dialog to open. Copy mode is left first, as it would swallow what is sent.
 */
async function sendIfUnmoved({ server, pane, screen }: Target, commands: string[][]): Promise<boolean> {
  const all = [["copy-mode", "-q", "-t", pane.id], ...commands, ["display-message", "-p", "sent"]];
  const script = all.map((words) => words.map(tmuxWord).join(" ")).join(" ; ");
  const condition = `#{==:${POSITION}:#{pane_input_off},${screen.position}:0}`;
  const { ok, stdout, stderr } = await tmux(server, [["if-shell", "-F", "-t", pane.id, condition, script]]);
  if (!ok) throw new Error(stderr.trim() || "tmux failed");
  return stdout.includes("sent");
}
