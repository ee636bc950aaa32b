// Which workers run on which machine. A project that has never invited or joined one has no such file.

import type { Config } from "../protocol/formats/config-json.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { readText } from "../system/fs/read.ts";
import { statePath } from "./layout.ts";

const FORMAT = 1;

/** What a machine that has joined calls the one that holds the root. */
export const HOME = "home";

export interface Placement {
  /** At home: the machines that are invited. */
  machines?: Machine[];
  /** On another machine: which one it is, and the home's settings. */
  joined?: Machine & { config: Config; start: Start };
}

export interface Machine {
  name: string;
  workers: string[];
}

/** Where a new clone's branches begin. */
export interface Start {
  branch: string;
  head: string;
  tips: { branch: string; commit: string }[];
}

export function readPlacement(root: string): Placement & { text?: string } {
  const path = statePath(root, "placement");
  const text = readText(path);
  if (text === undefined) return {};
  const stored = bestEffort(() => JSON.parse(text));
  if (stored?.format === FORMAT) return { ...stored, text };
  const message = `${path} is damaged, or is of a later version. Use the swarmforge that wrote it; or move it away, and invite each machine again.`;
  throw new Failure("environment", "unreadable-file", message);
}

export function placementText({ machines, joined }: Placement): string {
  return `${JSON.stringify({ format: FORMAT, machines, joined })}\n`;
}

/** Undefined for a worker of this machine. */
export function machineOf({ machines, joined }: Placement, worker: string): string | undefined {
  if (joined) return joined.workers.includes(worker) ? undefined : HOME;
  return machines?.find(({ workers }) => workers.includes(worker))?.name;
}

/** A machine's own settings can change how its agents are woken, but not the rules of the pipeline. */
export function configIn({ joined }: Placement, own: Config): Config {
  if (!joined) return own;
  const { config } = joined;
  return {
    ...config,
    alertCommand: own.alertCommand,
    roles: own.roles ?? config.roles,
    wake: { ...config.wake, ...own.wake },
  };
}
