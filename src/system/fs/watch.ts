import { type FSWatcher, watch } from "node:fs";
import { bestEffort } from "../failure.ts";
import { exists, statOf } from "./read.ts";

/** A bell that changes in some folders ring. Events are hints: wait with a timeout, then look for yourself. */
export class FolderWatch {
  private readonly watchers = new Map<string, { identity: string; watcher: FSWatcher }>();
  /** Those that were missing, or could not be watched. */
  private unwatched: string[] = [];
  private rung = false;
  private wake: (() => void) | undefined;

  /** `signal` rings it too. */
  constructor(
    private readonly matters: (name: string) => boolean = () => true,
    private readonly signal?: AbortSignal,
  ) {
    signal?.addEventListener("abort", this.ring);
  }

  /** Watches exactly these folders, including any that has appeared or been replaced since the last call. */
  arm(folders: string[]): void {
    const identities = new Map<string, string>();
    for (const folder of folders) {
      const stats = bestEffort(() => statOf(folder));
      if (stats) identities.set(folder, `${stats.ino} ${stats.birthtimeMs}`);
    }
    for (const [folder, { identity }] of this.watchers) if (identities.get(folder) !== identity) this.drop(folder);
    for (const [folder, identity] of identities) {
      if (this.watchers.has(folder)) continue;
      const watcher = bestEffort(() =>
        watch(folder, (_event, name) => {
          if (!name || this.matters(name)) this.ring();
        }),
      );
      watcher?.on("error", () => {
        this.drop(folder);
        this.unwatched.push(folder);
      });
      if (watcher) this.watchers.set(folder, { identity, watcher });
    }
    this.unwatched = folders.filter((folder) => !this.watchers.has(folder));
  }

  get folderCount(): number {
    return this.watchers.size;
  }

  /** Whether some folder is there, and a change in it would ring nothing. */
  isBlind(): boolean {
    return this.unwatched.some(exists);
  }

  readonly ring = (): void => {
    this.rung = true;
    this.wake?.();
  };

  /** Gives true when the bell has rung since the last call, or false after `timeoutMs`. */
  async changed(timeoutMs: number): Promise<boolean> {
    if (!this.rung) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        timer = setTimeout(resolve, timeoutMs);
      });
      clearTimeout(timer);
    }
    return this.hasRung();
  }

  /** Since it was last asked. */
  hasRung(): boolean {
    const { rung } = this;
    this.rung = false;
    return rung;
  }

  close(): void {
    this.signal?.removeEventListener("abort", this.ring);
    this.arm([]);
  }

  private drop(folder: string): void {
    this.watchers.get(folder)?.watcher.close();
    this.watchers.delete(folder);
  }
}
