// A desk is the folder through which `up`, the daemon and one worker's hooks talk. Hooks run outside the agent's
// sandbox, so nothing here needs to be writable from inside it.

import { renameSync, writeFileSync } from "node:fs";
import { launchFolder } from "../project/layout.ts";
import { bestEffort, unlessMissing } from "../system/failure.ts";
import { disk } from "../system/fs/disk.ts";
import { discard, PRIVATE, writeDurably } from "../system/fs/durable.ts";
import { isLocked } from "../system/fs/lock.ts";
import { exists, readText } from "../system/fs/read.ts";

/** In the environment of all that `up` started for one worker, whose desk it names. */
export const DESK_VARIABLE = "SWARMFORGE_DESK";

/** What `up` last started for the worker. */
export interface LaunchRecord {
  /** A copy of the project has the original's desks, and must not act on them. */
  root: string;
  /** The agent and its arguments, as the conf had them. */
  command: string[];
  /** Of all that the agent is started with. Its pane is tagged with the one that it runs under. */
  digest: string;
  /** False after `down`. */
  isUp: boolean;
  /** When the agent was last started, or ended by `down`. */
  at: number;
  /** The last lines of an agent that kept failing, and that the daemon has stopped restarting. */
  gaveUp?: string[];
}

/** What the agent's hooks last said. */
export interface HookReport {
  state: "idle" | "busy" | "asking" | "limited";
  at: number;
  /** What the agent's CLI needs in order to continue this conversation. */
  conversation?: string;
}

/** A wake that the daemon has decided on, for a hook to pass to the agent. */
export interface PostedWake {
  text: string;
  /** The mail or work that it is about. Once that has moved, the wake is out of date. */
  witness: string;
  /** Otherwise the agent was busy, and is to be told only when its turn ends. */
  isForNow: boolean;
}

export class Desk {
  constructor(readonly folder: string) {}

  static of(root: string, worker: string): Desk {
    return new Desk(`${launchFolder(root)}/desks/${worker}`);
  }

  path(name: string): string {
    return `${this.folder}/${name}`;
  }

  launch(root: string): LaunchRecord | undefined {
    const record = this.read<LaunchRecord>("launch.json");
    return record?.root === root ? record : undefined;
  }

  /** The root that its agent was started from: this one, or the place from which the project has since been moved. */
  launchedFrom(root: string): string | undefined {
    const from = this.read<LaunchRecord>("launch.json")?.root;
    return from === root || (from !== undefined && !exists(from)) ? from : undefined;
  }

  recordLaunch(record: LaunchRecord): void {
    writeDurably(this.path("launch.json"), JSON.stringify(record), PRIVATE);
  }

  report(): HookReport | undefined {
    return this.read("report.json");
  }

  /** Without a `conversation`, the last one that was reported stands. */
  setReport(state: HookReport["state"], conversation: string | undefined = this.report()?.conversation): void {
    this.replace("report.json", { state, at: Date.now(), conversation } satisfies HookReport);
  }

  /** What a former agent said, or was to be told, is not about the next one. */
  clear(): void {
    for (const name of ["report.json", "wake.json"]) discard(this.path(name));
  }

  postedWake(): PostedWake | undefined {
    return this.read("wake.json");
  }

  postWake(wake: PostedWake): void {
    this.replace("wake.json", wake);
  }

  /** Of a hook that takes the wake and a daemon that takes it back, exactly one gets true. */
  removeWake(): boolean {
    const path = this.path("wake.json");
    return exists(path) && unlessMissing(() => disk.unlink(path) ?? true) === true;
  }

  /** Held by the hook that can wake an idle agent, for as long as it waits to. */
  get listenerLock(): string {
    return this.path("listener");
  }

  isListening(): boolean {
    return isLocked(this.listenerLock, "exclusive");
  }

  private read<T>(name: string): T | undefined {
    return bestEffort(() => JSON.parse(readText(this.path(name)) ?? "null")) ?? undefined;
  }

  /** Atomic, and not synced: neither file means anything after a reboot. */
  private replace(name: string, value: object): void {
    const temporary = this.path(`${name}.${process.pid}.tmp`);
    writeFileSync(temporary, JSON.stringify(value));
    renameSync(temporary, this.path(name));
  }
}
