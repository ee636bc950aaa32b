import { uptime } from "../system/clock.ts";
import { errorMessage } from "../system/failure.ts";
import type { FolderWatch } from "../system/fs/watch.ts";
import type { DaemonLog } from "./log.ts";

const TICK_MS = 1000;
/** How late a service that is at rest learns of a change whose event was lost. */
const REST_MS = 5000;
/** It rests longer where it watches many folders, so that an idle daemon costs the same however many there are. */
const REST_PER_FOLDER_MS = 250;

/** A time shortly before the tick that is `ms` away, so that this tick finds it passed. */
export const tickAfter = (ms: number): number => uptime() + ms - TICK_MS / 2;

/** One of the daemon's jobs. Each takes its turns alone, so a slow one holds up no other. */
export interface Service {
  /** The subject under which its failures are logged. */
  readonly name: string;
  /** Ringing it gives the service a turn at once. */
  readonly bell: FolderWatch;
  /** The folders in which a change rings its bell. */
  watched?(): string[];
  turn(): void | Promise<void>;
  /** Whether a turn would find nothing to do, unless its bell has rung. */
  isAtRest?(): boolean;
  /** When it wants a turn, on the `uptime` clock, if that cannot wait for the next second. */
  dueAt?(): number | undefined;
  /** Lets what it has begun come to its end. */
  finish?(): Promise<void>;
}

/** Gives a service its turns until `stop`: when its bell rings, when it is due, and each second unless it is at rest. */
export async function serve(service: Service, log: DaemonLog, stop: AbortSignal): Promise<void> {
  const { bell, name } = service;
  stop.addEventListener("abort", bell.ring);
  let [tickAt, armedAt, wasRung, hasFailed] = [0, Number.NEGATIVE_INFINITY, true, false];
  while (!stop.aborted) {
    const isTick = uptime() >= tickAt;
    // On the whole second, so that an idle daemon wakes once for all its services.
    if (isTick) tickAt = (Math.floor(uptime() / TICK_MS) + 1) * TICK_MS;
    // A folder that has been replaced rings for the last time as it goes.
    if (wasRung) armedAt = Number.NEGATIVE_INFINITY;
    const restMs = Math.max(REST_MS, bell.folderCount * REST_PER_FOLDER_MS);
    try {
      if (hasFailed || uptime() - armedAt >= restMs || !service.isAtRest?.() || bell.isBlind()) {
        if (isTick) armedAt = uptime();
        if (isTick && service.watched) bell.arm(service.watched());
        await service.turn();
        log.resolved(name);
      }
      hasFailed = false;
    } catch (error) {
      log.trouble("error", name, errorMessage(error));
      hasFailed = true;
    }
    wasRung = await bell.changed(Math.max(Math.min(tickAt, service.dueAt?.() ?? tickAt) - uptime(), 0) + 1);
  }
  bell.close();
  await service.finish?.();
}
