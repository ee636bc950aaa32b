import { uptime } from "../system/clock.ts";
import { errorMessage } from "../system/failure.ts";
import type { FolderWatch } from "../system/fs/watch.ts";
import type { DaemonLog } from "./log.ts";

const RESCAN_MS = 1000;

/** One of the daemon's jobs. Each takes its turns alone, so a slow one holds up no other. */
export interface Service {
  /** The subject under which its failures are logged. */
  readonly name: string;
  /** Ringing it gives the service a turn at once. */
  readonly bell: FolderWatch;
  /** The folders in which a change rings its bell. */
  watched?(): string[];
  turn(): void | Promise<void>;
  /** When it wants a turn, on the `uptime` clock, if that cannot wait for the next rescan. */
  dueAt?(): number | undefined;
  /** Lets what it has begun come to its end. */
  finish?(): Promise<void>;
}

/** Gives a service its turns until `stop`: when its bell rings, when it is due, and each second in case events are lost. */
export async function serve(service: Service, log: DaemonLog, stop: AbortSignal): Promise<void> {
  const { bell, name } = service;
  stop.addEventListener("abort", bell.ring);
  for (let rescanAt = 0; !stop.aborted; ) {
    try {
      if (uptime() >= rescanAt) {
        // On the whole second, so that an idle daemon wakes once for all its services.
        rescanAt = (Math.floor(uptime() / RESCAN_MS) + 1) * RESCAN_MS;
        if (service.watched) bell.arm(service.watched());
      }
      await service.turn();
      log.resolved(name);
    } catch (error) {
      log.trouble("error", name, errorMessage(error));
    }
    await bell.changed(Math.max(Math.min(rescanAt, service.dueAt?.() ?? rescanAt) - uptime(), 0) + 1);
  }
  bell.close();
  await service.finish?.();
}
