import { refuseUpstreamDaemon } from "../launch/daemon/sole-daemon.ts";
import type { Context } from "../project/context.ts";
import { statePath } from "../project/layout.ts";
import { isPool } from "../project/roles.ts";
import { isOurDaemonRunning } from "../store/locks.ts";
import { scanOutboxes } from "../store/mail/outboxes.ts";
import { sleep, uptime } from "../system/clock.ts";
import { errorMessage, Failure, usageError } from "../system/failure.ts";
import { makeFolder } from "../system/fs/durable.ts";
import { exists } from "../system/fs/read.ts";
import type { Echo } from "./log.ts";
import { openPostOffice } from "./post-office.ts";
import { Guard } from "./services/guard.ts";
import { TaskKeeper } from "./services/task-keeper.ts";

/** A file that is still growing after this long is left for the next run. */
const PATIENCE_MS = 60_000;

/** Delivers what is in the outboxes now, sends the wakes, and gives any passing faults by path. */
export async function runOnce(context: Context, echo: Echo | undefined): Promise<Record<string, string>> {
  const { project } = context;
  if (project.placement.joined)
    throw usageError("On a machine that has joined, mail moves only while a daemon runs: swarmforge daemon --detach");
  await refuseUpstreamDaemon(project.root);
  makeFolder(statePath(project.root, "daemon"));
  const { log, watch, courier, waker, archiver, reassigner } = await openPostOffice(context, echo);
  try {
    new Guard(() => context).turn();
  } catch (error) {
    log.trouble("error", "guard", errorMessage(error));
  }
  courier.lockPatienceMs = PATIENCE_MS;
  const deadline = uptime() + PATIENCE_MS;
  const untilStill = async (step: () => unknown): Promise<void> => {
    await step();
    for (let at = courier.dueAt(); at !== undefined && uptime() < deadline; at = courier.dueAt()) {
      await sleep(Math.max(at - uptime(), 1));
      await step();
    }
  };

  await untilStill(() => courier.catchUp(project));
  const keeper = new TaskKeeper(() => context, log);
  keeper.lockPatienceMs = PATIENCE_MS;
  const keep = (): Promise<void> =>
    keeper.turn().catch((error) => log.trouble("error", keeper.name, errorMessage(error)));
  await keep();
  // Later mail is left alone, or a busy swarm would keep this running for ever.
  const present = new Set(scanOutboxes(project.mailboxes).offers.map(({ path }) => path));
  await untilStill(() => courier.drain((path) => present.has(path)));
  // A running daemon does the waking, and each role must get one wake, not two.
  if (!isOurDaemonRunning(project.root)) {
    // There is only this one turn, so whom to wake in a pool must be known before it.
    if (project.roles.some(isPool) && exists(statePath(project.root, "socket")))
      await watch.look(context, project.workers);
    await reassigner.turn();
    waker.turn();
  }
  await Promise.all([waker.finish(), archiver.finish(), courier.finish()]);
  log.flush();
  const troubles = log.troubles();
  const lockTrouble = troubles[statePath(project.root, "locks")];
  if (lockTrouble) throw new Failure("environment", "lock-busy", lockTrouble);
  return troubles;
}
