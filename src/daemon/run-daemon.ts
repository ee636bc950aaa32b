import { fstatSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { statePath } from "../project/layout.ts";
import type { Project } from "../project/project.ts";
import { isHandoffName } from "../protocol/names.ts";
import { type DaemonReport, pidIn } from "../store/daemon-state.ts";
import { lockPath } from "../store/locks.ts";
import { uptime } from "../system/clock.ts";
import { bestEffort, errorMessage } from "../system/failure.ts";
import { discard, makeFolder, writeDurably } from "../system/fs/durable.ts";
import type { Lock } from "../system/fs/lock.ts";
import { exists, statOf } from "../system/fs/read.ts";
import { FolderWatch } from "../system/fs/watch.ts";
import type { Echo } from "./log.ts";
import { PostOffice } from "./post-office.ts";
import { alreadyRunning, refuseUpstreamDaemon, tryDaemonLock } from "./sole-daemon.ts";

const RESCAN_MS = 1000;
const HEARTBEAT_MS = 4000;

/** Routes and wakes until it is told to stop, or the project is gone. */
export async function runDaemon(project: Project, echo: Echo | undefined): Promise<void> {
  await refuseUpstreamDaemon(project.root);
  const lock = tryDaemonLock(project.root);
  if (!lock) throw await alreadyRunning(project.root);
  await new Daemon(project, lock, echo).run();
}

class Daemon {
  private readonly root: string;
  private readonly office: PostOffice;
  /** Mail, `stop` and new subfolders matter; our own log, heartbeat and temporary files do not. */
  private readonly watch = new FolderWatch((name) => isHandoffName(name) || !/\.|^heartbeat$/.test(name));
  private stopped = false;
  private choresAt = 0;
  private beatAt = 0;
  private savedReport = "";

  constructor(
    project: Project,
    private lock: Lock,
    echo: Echo | undefined,
  ) {
    this.root = project.root;
    this.office = new PostOffice(project, echo, () => {
      this.choresAt = Math.min(this.choresAt, this.office.waker.dueAt());
      this.watch.ring();
    });
    this.office.wakesAtOnce = true;
  }

  async run(): Promise<void> {
    const { root, office } = this;
    const stop = (): void => {
      this.stopped = true;
      this.watch.ring();
    };
    process
      .on("SIGTERM", stop)
      .on("SIGINT", stop)
      .on("SIGHUP", () => {});
    makeFolder(statePath(root, "daemon"));
    for (const name of ["stop", "otherStop"] as const) discard(statePath(root, name));
    this.doChores();
    office.log.write("started");

    while (!this.isStopping()) {
      try {
        await office.courier.drain(() => this.isStopping());
        this.saveReport();
      } catch (error) {
        office.log.trouble("error", root, errorMessage(error));
      }
      const next = Math.min(this.choresAt, office.courier.stillAt() ?? this.choresAt);
      if (!this.stopped) await this.watch.changed(Math.max(next - uptime(), 0) + 1);
    }

    this.watch.close();
    await office.settled();
    office.log.write("stopped");
    office.log.flush();
    if (pidIn(statePath(root, "pid")) === process.pid) discard(statePath(root, "pid"));
  }

  /** Asked between bursts too, so a long backlog delays neither a stop nor the chores. */
  private isStopping(): boolean {
    const { root } = this;
    this.stopped ||=
      exists(statePath(root, "stop")) || exists(statePath(root, "otherStop")) || !exists(statePath(root, "state"));
    if (!this.stopped && uptime() >= this.choresAt) this.doChores();
    return this.stopped;
  }

  /** All that must happen even if every event is lost. */
  private doChores(): void {
    const { root, office } = this;
    const project = office.project();
    const outboxes = project.mailboxes.map((mailbox) => mailbox.folder("outbox"));
    this.watch.arm([...outboxes, ...office.courier.folders, statePath(root, "held"), statePath(root, "daemon")]);
    bestEffort(() => this.showLife());
    office.waker.look(project);
    this.choresAt = Math.min(uptime() + RESCAN_MS, office.waker.dueAt());
  }

  /** Keeps the lock, the pid file and the heartbeat in place, even if someone has deleted them. */
  private showLife(): void {
    const { root } = this;
    // Without roles.tsv the whole folder may be on its way out, and nothing must be made again in it.
    if (!exists(statePath(root, "roles"))) return;
    if (statOf(lockPath(root, "daemon"))?.ino !== fstatSync(this.lock.fd).ino) {
      const lock = tryDaemonLock(root);
      this.stopped ||= !lock;
      if (!lock) return;
      this.lock.unlock();
      this.lock = lock;
    }
    const heartbeat = statePath(root, "heartbeat");
    if (this.choresAt === 0 || !exists(heartbeat) || !exists(statePath(root, "pid"))) {
      writeDurably(heartbeat, "");
      writeDurably(statePath(root, "pid"), `${process.pid}\n`);
    } else if (uptime() >= this.beatAt) {
      utimesSync(heartbeat, new Date(), new Date());
      this.beatAt = uptime() + HEARTBEAT_MS;
    }
  }

  private saveReport(): void {
    const report: DaemonReport = { wakes: this.office.waker.records, delays: this.office.log.troubles() };
    const [text, path] = [JSON.stringify(report), statePath(this.root, "report")];
    if (text === this.savedReport) return;
    bestEffort(() => {
      writeFileSync(`${path}.tmp`, text);
      renameSync(`${path}.tmp`, path);
      this.savedReport = text;
    });
  }
}
