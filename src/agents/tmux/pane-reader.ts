import type { ProcessRow } from "../../system/processes.ts";
import { foregroundOf, isAlive, processTable } from "../../system/processes.ts";
import type { Pane, Server } from "../../system/tmux.ts";
import { capturePanes } from "../../system/tmux.ts";
import type { Sight } from "../adapter.ts";
import type { Screen } from "../screen.ts";
import { screenOf } from "../screen.ts";
import type { Occupant } from "./occupant.ts";
import { occupantOf } from "./occupant.ts";

/** A pane as it was when it was last read. */
export interface Reading {
  occupant: Occupant;
  screen: Screen;
  sight: Sight;
  at: number;
  /** How often its text has changed without a pause, and when it last did. Absent in a first reading. */
  changes?: { count: number; at: number };
}

/** Output this recent may be part of more. tmux counts whole seconds. */
export const RECENT_OUTPUT_MS = 2000;

/** Whether its text keeps changing, which is how an unknown program shows that it is busy. */
export function isStreaming({ changes }: Reading, now: number): boolean {
  return changes !== undefined && changes.count > 1 && now - changes.at < RECENT_OUTPUT_MS;
}

function changesSince(before: Reading, screen: Screen, pane: Pane, now: number): Reading["changes"] {
  const { count, at } = before.changes ?? { count: 0, at: 0 };
  const run = before.at - at < RECENT_OUTPUT_MS ? count : 0;
  return isSameText(before.screen, screen)
    ? { count, at }
    : { count: run + 1, at: Math.min(now, pane.outputAt + 1000) };
}

/** One look at a server's panes. Processes are listed at most once, and a pane without new output is not read again. */
export class PaneReader {
  private table: Promise<ProcessRow[]> | undefined;
  /** Readings whose process this look has already found alive. */
  private readonly confirmed = new Set<Reading>();

  constructor(
    private readonly server: Server,
    private readonly former: Map<string, Reading>,
  ) {}

  async occupant(pane: Pane, mayBeScript: boolean): Promise<Occupant | undefined> {
    if (pane.dead) return undefined;
    const known = this.unchanged(pane);
    if (known) return known.occupant;
    this.table ??= processTable();
    return occupantOf(foregroundOf(await this.table, pane.pid), mayBeScript);
  }

  /** By pane id. */
  async read(occupied: { pane: Pane; occupant: Occupant }[]): Promise<Map<string, Reading>> {
    const at = Date.now();
    const known = new Map(occupied.map(({ pane }) => [pane, this.unchanged(pane)]));
    const stale = occupied.flatMap(({ pane }) => (known.get(pane) ? [] : pane.id));
    const captures = await capturePanes(this.server, stale);
    const readings = new Map<string, Reading>();
    for (const { pane, occupant } of occupied) {
      const [same, capture, before] = [known.get(pane), captures.get(pane.id), this.former.get(pane.id)];
      if (same) readings.set(pane.id, same);
      if (!capture) continue;
      const screen = screenOf(capture);
      const changes = before && changesSince(before, screen, pane, at);
      readings.set(pane.id, { occupant, screen, sight: occupant.adapter.read(screen), at, changes });
    }
    return readings;
  }

  /** A bare shell is looked at every time, as a program may have started in it without a word. */
  private unchanged(pane: Pane): Reading | undefined {
    const known = this.former.get(pane.id);
    const isQuiet = known !== undefined && pane.outputAt + 1000 < known.at && known.at <= Date.now();
    if (!isQuiet || known.occupant.isBareShell) return undefined;
    if (!this.confirmed.has(known) && !isAlive(known.occupant.pid)) return undefined;
    this.confirmed.add(known);
    return known;
  }
}

export function isSameText(a: Screen, b: Screen): boolean {
  return a.lines.join("\n") === b.lines.join("\n");
}
