import { lstatSync } from "node:fs";
import { uptime } from "../clock.ts";

/** Writers may pause for 300 ms between pieces; the rest is margin for a busy machine. */
export const STILL_MS = 500;
const COARSE_MTIME_MS = 2000;

/** Tells a finished file from one that is being written in place. */
export class Stillness {
  private readonly seen = new Map<string, { version: string; since: number }>();

  /** How long `path` must yet stay unchanged: 0 once it is still, or gone. */
  remaining(path: string): number {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    const version = `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
    let sighting = this.seen.get(path);
    if (sighting?.version !== version) {
      sighting = { version, since: uptime() };
      this.seen.set(path, sighting);
    }
    // A whole-second mtime may be rounded down, and one from the future says nothing, so watching counts too.
    const age = stats ? Date.now() - stats.mtimeMs - (stats.mtimeMs % 1000 === 0 ? COARSE_MTIME_MS : 0) : STILL_MS;
    return Math.max(0, STILL_MS - Math.max(age, uptime() - sighting.since));
  }

  forgetAllBut(keep: (path: string) => boolean): void {
    for (const path of this.seen.keys()) if (!keep(path)) this.seen.delete(path);
  }
}
