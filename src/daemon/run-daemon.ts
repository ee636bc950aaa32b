import type { Context } from "../project/context.ts";
import { statePath } from "../project/layout.ts";
import { discard, makeFolder } from "../system/fs/durable.ts";
import type { Echo } from "./log.ts";
import { openPostOffice } from "./post-office.ts";
import type { Service } from "./service.ts";
import { serve } from "./service.ts";
import { Presence } from "./services/presence.ts";
import { alreadyRunning, refuseUpstreamDaemon, tryDaemonLock } from "./sole-daemon.ts";

/** Runs the services until the context's signal, a stop file, or the end of the project. */
export async function runDaemon({ project, env, signal }: Context, echo: Echo | undefined): Promise<void> {
  const { root } = project;
  const stop = new AbortController();
  signal?.addEventListener("abort", () => stop.abort());
  await refuseUpstreamDaemon(root);
  const lock = await tryDaemonLock(root);
  if (!lock) throw await alreadyRunning(root);
  makeFolder(statePath(root, "daemon"));
  for (const name of ["stop", "otherStop"] as const) discard(statePath(root, name));

  const { log, courier, waker, archiver } = await openPostOffice({ project, env, signal: stop.signal }, echo);
  const presence = new Presence(root, lock, () => ({ wakes: waker.records, delays: log.troubles() }), stop);
  log.afterFlush = presence.bell.ring;
  // The courier is watching before the pid file says that the daemon is ready.
  const services: Service[] = [courier, presence, waker, archiver];

  log.write("started");
  try {
    await Promise.all(services.map((service) => serve(service, log, stop.signal)));
    log.write("stopped");
    log.flush();
  } finally {
    presence.leave();
  }
}
