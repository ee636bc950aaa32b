import type { Project } from "../project/project.ts";
import { wakeSettingsOf } from "../project/project.ts";
import type { Obstacle, WakeCause } from "../protocol/wake.ts";
import { eventually } from "../system/clock.ts";
import { typeWake } from "./tmux/type-wake.ts";
import { isWakeText, wakeTextFor } from "./wake-texts.ts";
import type { Sighting } from "./watch.ts";

/** `sent` went through the agent's own channel. */
export type WakeResult = "sent" | "typed" | "needless" | Obstacle;

export interface Wake {
  cause: WakeCause;
  witness: string;
  /** The channel took the last wake and nothing came of it, so it may have stopped working. */
  doubtsChannel: boolean;
  isNeeded(): boolean;
}

const PICK_UP_MS = 1500;

/** News is worth telling a busy agent when its turn ends. A reminder is not: it is at its work already. */
export function isToldAtTurnEnd(cause: WakeCause): boolean {
  return cause === "mail" || cause === "unseen-work";
}

/** Wakes an agent that has just been looked at: through its own channel where one listens, else by typing. */
export async function wakeAgent(project: Project, sighting: Sighting, wake: Wake): Promise<WakeResult> {
  const { worker, record, target, desk } = sighting;
  const { cause, witness, isNeeded } = wake;
  if (!target) return record.obstacle ?? "needless";
  if (!isNeeded()) return "needless";
  const text = wakeTextFor(project, worker, cause);
  if (record.state === "busy" && isToldAtTurnEnd(cause)) desk?.postWake({ text, witness, isForNow: false });

  const throughChannel = async (): Promise<boolean> => {
    if ((record.state !== "idle" && record.state !== "limited") || !desk?.isListening()) return false;
    desk.postWake({ text, witness, isForNow: true });
    return (await eventually(() => !desk.postedWake(), PICK_UP_MS)) || !desk.removeWake();
  };
  if (!wake.doubtsChannel && (await throughChannel())) return "sent";
  if (record.obstacle) return wake.doubtsChannel && (await throughChannel()) ? "sent" : record.obstacle;
  desk?.removeWake();
  const isOurs = (input: string | undefined): boolean => isWakeText(project, worker, input);
  return typeWake({ target, text, settings: wakeSettingsOf(project, worker), isOurs, isNeeded });
}
