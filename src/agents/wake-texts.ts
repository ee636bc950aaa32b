import type { Project } from "../project/project.ts";
import { wakeSettingsOf } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import type { WakeCause } from "../protocol/wake.ts";
import { wakeText } from "../protocol/wake.ts";

export function wakeTextFor(project: Project, worker: Worker, cause: WakeCause): string {
  const claimCommand = project.hasUpstreamScripts ? "ready_for_next.sh" : "swarmforge claim";
  return wakeText(cause, claimCommand, wakeSettingsOf(project, worker).message);
}

/** Whether an input has exactly one of our wakes in it, however that has wrapped. */
export function isWakeText(project: Project, worker: Worker, input: string | undefined): boolean {
  if (!input) return false;
  const bare = (text: string): string => text.replace(/\s+/g, "");
  const texts = (["mail", "restarted", "idle-work"] as const).map((cause) => wakeTextFor(project, worker, cause));
  return texts.some((text) => bare(text) === bare(input));
}
