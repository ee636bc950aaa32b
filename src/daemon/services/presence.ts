import { closeSync, fstatSync, openSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { tryDaemonLock } from "../../launch/daemon/sole-daemon.ts";
import { hasRoles } from "../../project/discovery.ts";
import { statePath } from "../../project/layout.ts";
import { pidIn } from "../../store/daemon-info.ts";
import type { DaemonReport } from "../../store/daemon-state.ts";
import { lockPath } from "../../store/locks.ts";
import { uptime } from "../../system/clock.ts";
import { bestEffort } from "../../system/failure.ts";
import { discard, writeDurably } from "../../system/fs/durable.ts";
import type { Lock } from "../../system/fs/lock.ts";
import { exists, statOf } from "../../system/fs/read.ts";
import { FolderWatch } from "../../system/fs/watch.ts";
import type { Service } from "../service.ts";

const HEARTBEAT_MS = 4000;

/** Shows others that the daemon lives and what it knows, and stops it when they ask or the project is gone. */
export class Presence implements Service {
  readonly name = "presence";
  readonly bell = new FolderWatch((name) => name === "stop");
  private beatAt = 0;
  private savedReport = "";
  /** Held open, so that a folder made in its place cannot get its number. */
  private readonly stateFolder: number;

  constructor(
    private readonly root: string,
    private lock: Lock,
    private readonly report: () => DaemonReport,
    private readonly stop: AbortController,
  ) {
    this.stateFolder = openSync(statePath(root, "state"), "r");
  }

  watched(): string[] {
    return [statePath(this.root, "daemon")];
  }

  async turn(): Promise<void> {
    const has = (name: Parameters<typeof statePath>[1]): boolean => exists(statePath(this.root, name));
    const isGone = statOf(statePath(this.root, "state"))?.ino !== fstatSync(this.stateFolder).ino;
    if (has("stop") || has("otherStop") || isGone) return this.stop.abort();
    if (this.isBeingRemoved()) return;
    await this.keepLock().catch(() => {});
    if (this.stop.signal.aborted) return;
    bestEffort(() => this.saveReport());
    bestEffort(() => this.showLife());
  }

  /** The last thing that the daemon does. */
  leave(): void {
    if (!this.isBeingRemoved()) bestEffort(() => this.saveReport());
    if (pidIn(statePath(this.root, "pid")) === process.pid) discard(statePath(this.root, "pid"));
    this.lock.unlock();
    closeSync(this.stateFolder);
  }

  /** Takes the lock again if someone has deleted its file, or gives way to a daemon that got there first. */
  private async keepLock(): Promise<void> {
    if (statOf(lockPath(this.root, "daemon"))?.ino === fstatSync(this.lock.fd).ino) return;
    if (this.isBeingRemoved()) return;
    const lock = await tryDaemonLock(this.root);
    if (!lock) return this.stop.abort();
    this.lock.unlock();
    this.lock = lock;
  }

  /** Asked after a file is found missing, since making that again would bring back a folder that has just gone. */
  private isBeingRemoved(): boolean {
    return !hasRoles(this.root);
  }

  private showLife(): void {
    const [heartbeat, pid] = [statePath(this.root, "heartbeat"), statePath(this.root, "pid")];
    if (this.beatAt === 0 || !exists(heartbeat) || !exists(pid)) {
      if (this.isBeingRemoved()) return;
      writeDurably(heartbeat, "");
      writeDurably(pid, `${process.pid}\n`);
    } else if (uptime() >= this.beatAt) {
      utimesSync(heartbeat, new Date(), new Date());
    } else {
      return;
    }
    this.beatAt = uptime() + HEARTBEAT_MS;
  }

  private saveReport(): void {
    const [text, path] = [JSON.stringify(this.report()), statePath(this.root, "report")];
    if (text === this.savedReport) return;
    writeFileSync(`${path}.tmp`, text);
    renameSync(`${path}.tmp`, path);
    this.savedReport = text;
  }
}
