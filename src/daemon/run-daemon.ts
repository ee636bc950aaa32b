import { alreadyRunning, refuseUpstreamDaemon, tryDaemonLock } from "../launch/daemon/sole-daemon.ts";
import type { Context } from "../project/context.ts";
import { statePath } from "../project/layout.ts";
import type { DaemonReport } from "../store/daemon-state.ts";
import { readDaemonReport } from "../store/daemon-state.ts";
import { discard, makeFolder } from "../system/fs/durable.ts";
import type { Echo } from "./log.ts";
import { openPostOffice } from "./post-office.ts";
import { serve } from "./service.ts";
import { Alerter } from "./services/alerter.ts";
import { Guard } from "./services/guard.ts";
import { Lookout } from "./services/lookout.ts";
import { Presence } from "./services/presence.ts";
import { Relay } from "./services/relay.ts";
import { Supervisor } from "./services/supervisor.ts";
import { TaskKeeper } from "./services/task-keeper.ts";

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

  const office = await openPostOffice({ project, env, signal: stop.signal }, echo);
  const { context, log, watch, courier, waker, archiver, reassigner } = office;
  const report = (): DaemonReport => ({
    wakes: waker.records,
    agents: watch.records,
    delays: log.troubles(),
    alerted: alerter.alerted,
    origin: env.SWARMFORGE_ORIGIN,
    relay: relay.report(),
  });
  const relay: Relay = new Relay(context, log, watch, report, waker);
  const alerter: Alerter = new Alerter(context, log, waker, report, readDaemonReport(root).alerted);
  const presence = new Presence(root, lock, report, stop);
  const supervisor = new Supervisor(context, log, watch.records);
  const lookout = new Lookout(context, log, watch, [waker, reassigner, supervisor, presence, relay]);
  log.afterFlush = () => [presence, alerter].forEach(({ bell }) => void bell.ring());
  const ofHome = project.placement.joined ? [] : [courier, reassigner, new TaskKeeper(context, log)];
  // The courier is watching before the pid file says that the daemon is ready.
  const services = [new Guard(context), ...ofHome, relay, presence, waker, lookout, supervisor, alerter, archiver];

  log.write("started");
  try {
    await Promise.all(services.map((service) => serve(service, log, stop.signal)));
    log.write("stopped");
    log.flush();
  } finally {
    presence.leave();
  }
}
