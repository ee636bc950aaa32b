// An agent's state, from what its hooks say and what its screen shows.

import type { AgentState, Obstacle } from "../protocol/wake.ts";
import type { HookReport } from "../store/desk.ts";
import type { Sight } from "./adapter.ts";

/** A screen lags behind a hook by a frame or two. */
const FRESH_MS = 1500;
/** A busy agent animates something. */
const BUSY_WITHOUT_OUTPUT_MS = 30_000;
const START_MS = 60_000;
/** A program that has shown nothing yet may be about to open a dialog, which would get whatever was typed ahead. */
const BLANK_START_MS = 3000;

export interface Evidence {
  sight: Sight;
  report?: HookReport;
  isGeneric: boolean;
  isBlank: boolean;
  /** Whether the screen keeps changing. */
  isChanging: boolean;
  quietMs: number;
  /** How long it has run, where its start was seen. */
  ageMs?: number;
}

/** A report counts while it is fresh, or where the screen cannot tell: Escape fires no hook, so the screen has the last word. */
export function stateOf(evidence: Evidence, now: number): AgentState {
  const { sight, report, isGeneric, isBlank, isChanging, quietMs, ageMs = Number.POSITIVE_INFINITY } = evidence;
  if (sight.state === "asking") return "asking";
  if (isGeneric) return isBlank && ageMs < BLANK_START_MS ? "starting" : isChanging ? "busy" : sight.state;
  if (sight.state === "unknown") {
    if (!report) return ageMs < START_MS ? "starting" : "unknown";
    return report.state === "busy" && quietMs > BUSY_WITHOUT_OUTPUT_MS ? "unknown" : report.state;
  }
  if (sight.mayBeLoading && ageMs < START_MS) return "starting";
  if (sight.state !== "idle" || !report) return sight.state;
  return report.state === "limited" || Math.abs(now - report.at) < FRESH_MS ? report.state : "idle";
}

/** What stands in the way of typing, in an agent that is there. Text of ours that was left in the input does not. */
export function obstacleIn(state: AgentState, input: string | undefined, isOurs: boolean): Obstacle | undefined {
  if (state === "asking") return { code: "dialog", text: "its pane shows a dialog" };
  if (state === "busy") return { code: "busy", text: "it is busy" };
  if (state === "starting") return { code: "starting", text: "it is starting" };
  if (input === undefined) return { code: "no-input", text: "its pane shows no input that is ready for a message" };
  return input === "" || isOurs ? undefined : { code: "draft", text: "someone has left text in its input" };
}
