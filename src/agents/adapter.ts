import type { Project } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import type { WakeSettings } from "../protocol/formats/config-json.ts";
import { wakeSettings } from "../protocol/formats/config-json.ts";
import type { Obstacle } from "../protocol/wake.ts";

export type WakeResult = "typed" | "needless" | Obstacle;

/** How swarmforge reaches the agents of one project. What it learns of them is as of its first use. */
export interface Adapter {
  /** What would stop a wake now. */
  obstacleFor(worker: Worker): Promise<Obstacle | undefined>;
  /** Wakes the agent once, unless something is in the way or it is no longer `needed`. */
  wake(worker: Worker, needed: () => boolean): Promise<WakeResult>;
  /** All that the agent has shown, where there is an agent to ask. */
  transcript(worker: Worker): Promise<string | undefined>;
}

export function wakeSettingsOf({ config, hasUpstreamScripts }: Project, worker: Worker): WakeSettings {
  return wakeSettings(config, worker.role.name, hasUpstreamScripts);
}
