import { AgentWatch } from "../agents/watch.ts";
import type { Context } from "../project/context.ts";
import { readDaemonReport } from "../store/daemon-state.ts";
import { unfinishedEntries } from "../store/journal/journal.ts";
import { withQueue } from "../store/locks.ts";
import { dropOrphanVouchers } from "../store/mail/vouchers.ts";
import { LiveProject } from "./live-project.ts";
import type { Echo } from "./log.ts";
import { DaemonLog } from "./log.ts";
import { Archiver } from "./services/archiver.ts";
import { Courier } from "./services/courier.ts";
import { Reassigner } from "./services/reassigner.ts";
import { Waker } from "./services/waker.ts";

/** The services that the daemon and `--once` share. */
export interface PostOffice {
  context(): Context;
  log: DaemonLog;
  watch: AgentWatch;
  courier: Courier;
  waker: Waker;
  archiver: Archiver;
  reassigner: Reassigner;
}

export async function openPostOffice(initial: Context, echo: Echo | undefined): Promise<PostOffice> {
  const { root, mailboxes } = initial.project;
  const log = new DaemonLog(root, echo);
  const { context } = new LiveProject(initial, log);
  const watch = new AgentWatch(readDaemonReport(root).agents, true);
  const [waker, archiver] = [new Waker(context, log, watch), new Archiver(context, log)];
  const courier = new Courier(context, log, [waker, archiver]);
  const sweep = (): void => {
    if (unfinishedEntries(root).length === 0) mailboxes.forEach(dropOrphanVouchers);
  };
  // Only tidying: the courier reports a lock that cannot be had.
  await withQueue(root, sweep, { patienceMs: 1000 }).catch(() => {});
  return { context, log, watch, courier, waker, archiver, reassigner: new Reassigner(context, log, watch, waker) };
}
