import type { Context } from "../project/context.ts";
import type { Project } from "../project/project.ts";
import { tmuxSocketOf, wakeSettingsOf } from "../project/project.ts";
import type { Worker } from "../project/roles.ts";
import { instant, parseInstant } from "../protocol/time.ts";
import type { Obstacle } from "../protocol/wake.ts";
import { NO_SOCKET, TYPING_MS } from "../protocol/wake.ts";
import type { AgentRecord } from "../store/daemon-state.ts";
import { Desk } from "../store/desk.ts";
import { bestEffort } from "../system/failure.ts";
import type { Pane, Server } from "../system/tmux.ts";
import { listPanes, tmux } from "../system/tmux.ts";
import { generic } from "./generic/adapter.ts";
import type { Screen } from "./screen.ts";
import { isBlank } from "./screen.ts";
import { obstacleIn, stateOf } from "./state.ts";
import { findPane, paneTag, taggingCommands } from "./tmux/find-pane.ts";
import type { Occupant } from "./tmux/occupant.ts";
import type { Reading } from "./tmux/pane-reader.ts";
import { isStreaming, PaneReader, RECENT_OUTPUT_MS } from "./tmux/pane-reader.ts";
import { isWakeText } from "./wake-texts.ts";

/** The agent's pane, as it was just read. */
export interface Target extends Reading {
  server: Server;
  pane: Pane;
}

export interface Sighting {
  worker: Worker;
  record: AgentRecord;
  target?: Target;
  /** Only where `up` started the agent that is there. */
  desk?: Desk;
}

/** Keeps a record of each worker's agent, from one look to the next. */
export class AgentWatch {
  private readonly readings = new Map<string, Reading>();
  /** When an agent's process first appeared, where that was seen. */
  private readonly startedAt = new Map<string, number>();
  /** Each agent's desk and launch time, kept until its pane shows a new screen. */
  private readonly launches = new WeakMap<Screen, { desk: Desk; at: number | undefined }>();

  hasLooked = false;

  /** `records` are updated in place. Only the daemon `tags` panes, as other commands change nothing. */
  constructor(
    readonly records: Record<string, AgentRecord>,
    private readonly tags: boolean,
  ) {}

  async look(context: Context, workers: Worker[]): Promise<Sighting[]> {
    const here = workers.filter(({ machine }) => !machine);
    const sightings = new Map((await this.sight(context, here)).map((sighting) => [sighting.worker, sighting]));
    this.hasLooked ||= workers.length === context.project.workers.length;
    // Of another machine's agent, only that machine can tell.
    const unknown: AgentRecord = { state: "unknown", since: instant(Date.now()) };
    return workers.map((worker) => sightings.get(worker) ?? { worker, record: this.records[worker.name] ?? unknown });
  }

  private async sight(context: Context, workers: Worker[]): Promise<Sighting[]> {
    const { project, env } = context;
    const socket = bestEffort(() => tmuxSocketOf(project));
    if (!socket) return workers.map((worker) => this.missing(project, worker, NO_SOCKET, false));
    const server = { socket, env };
    const panes = await listPanes(server);
    if (!Array.isArray(panes)) {
      const obstacle: Obstacle = { code: "no-server", text: `tmux does not answer at ${socket}: ${panes.reason}` };
      return workers.map((worker) => this.missing(project, worker, obstacle, panes.isAbsent));
    }

    const reader = new PaneReader(server, this.readings);
    const found = await Promise.all(workers.map((worker) => locate(project, worker, panes, reader)));
    const occupied = found.flatMap((item) => ("pane" in item ? item : []));
    const readings = await reader.read(occupied);
    for (const id of this.readings.keys()) if (!panes.some((pane) => pane.id === id)) this.readings.delete(id);
    for (const [id, reading] of readings) this.readings.set(id, reading);
    const tagging = occupied.flatMap(({ pane, worker }) => taggingCommands(panes, pane, paneTag(project.root, worker)));
    if (this.tags && tagging.length > 0) await tmux(server, tagging);

    return found.map((item) => {
      if (!("pane" in item)) return this.missing(project, item.worker, item.obstacle, true);
      const [{ worker, pane }, reading] = [item, readings.get(item.pane.id)];
      if (reading) return this.present(project, worker, { ...reading, server, pane });
      return this.missing(project, worker, { code: "tmux-failed", text: "tmux could not read its pane" }, false);
    });
  }

  /** What we typed, and the program's answer to it, are no sign that it is streaming. */
  typedInto({ pane }: Target): void {
    const reading = this.readings.get(pane.id);
    if (reading) reading.changes = { count: 0, at: Date.now() };
  }

  private missing({ root }: Project, worker: Worker, obstacle: Obstacle, isProven: boolean): Sighting {
    const before = this.records[worker.name];
    const launch = Desk.of(root, worker.name).launch(root);
    const wasSeen = before !== undefined && (before.pid !== undefined || before.state === "gone");
    // After `down` nobody misses it.
    const isMissed = launch ? launch.isUp || (wasSeen && (parseInstant(before.since) ?? 0) > launch.at) : wasSeen;
    const state = isProven ? (isMissed ? "gone" : "unknown") : before?.state === "gone" ? "gone" : "unknown";
    return {
      worker,
      record: this.update(worker, { state, obstacle, pid: isProven ? undefined : before?.pid }, Date.now()),
    };
  }

  private present(project: Project, worker: Worker, target: Target): Sighting {
    const { occupant, pane, screen, sight, changes } = target;
    const [now, before] = [Date.now(), this.records[worker.name]];
    const { desk, at: launchedAt } = pane.launch === "" ? {} : this.launchOn(screen, project, worker);
    if (before && before.pid !== occupant.pid && this.tags) this.startedAt.set(worker.name, now);
    const startedAt = launchedAt ?? this.startedAt.get(worker.name);
    const [report, quietMs] = [desk?.report(), now - pane.outputAt];
    const hasPrompted = sight.hasPrompt || (before?.pid === occupant.pid && before.hasPrompted) || undefined;
    // The terminal would keep what is typed now, and give it to whatever the program asks next.
    const isInQuietTurn = hasPrompted === true && !sight.hasPrompt && sight.input === "";
    const wasChanging = !changes && quietMs < RECENT_OUTPUT_MS && before?.state === "busy";
    // A new daemon takes up the count where the last one left off.
    if (wasChanging) Object.assign(this.readings.get(pane.id) ?? {}, { changes: { count: 2, at: now } });
    const state = stateOf(
      {
        sight,
        report,
        isGeneric: occupant.adapter === generic,
        isBlank: isBlank(screen),
        isChanging: isInQuietTurn || wasChanging || isStreaming(target, now),
        quietMs,
        ageMs: startedAt && now - startedAt,
      },
      now,
    );
    const isOurs = isWakeText(project, worker, sight.input);
    const obstacle = obstacleIn(state, sight.input, isOurs) ?? paneObstacle(pane, now);
    const since = before ? now : Math.min(pane.outputAt + 1000, now);
    const record = this.update(
      worker,
      { state, obstacle, pid: occupant.pid, hasPrompted, hasUnsentWake: isOurs || undefined },
      since,
      before?.pid !== occupant.pid,
    );
    // A turn can begin and end between two looks, and leave only a report or other text behind.
    const activeAt = (occupant.adapter === generic ? changes?.at : report?.at) ?? 0;
    if (state === "idle" && activeAt > (parseInstant(record.since) ?? 0)) record.since = instant(activeAt);
    return { worker, record, target, desk };
  }

  private launchOn(screen: Screen, { root }: Project, worker: Worker): { desk?: Desk; at?: number } {
    return this.launches.getOrInsertComputed(screen, () => {
      const desk = Desk.of(root, worker.name);
      return { desk, at: desk.launch(root)?.at };
    });
  }

  private update(worker: Worker, seen: Omit<AgentRecord, "since">, at: number, isNew: boolean = false): AgentRecord {
    const before = this.records[worker.name];
    const since = before?.state === seen.state && !isNew ? before.since : instant(at);
    const record = { ...seen, since, remindedOf: before?.pid === seen.pid ? before?.remindedOf : undefined };
    this.records[worker.name] = record;
    return record;
  }
}

type Located = { worker: Worker } & ({ pane: Pane; occupant: Occupant } | { obstacle: Obstacle });

async function locate(project: Project, worker: Worker, panes: Pane[], reader: PaneReader): Promise<Located> {
  const { allowShell } = wakeSettingsOf(project, worker);
  const occupantIn = (pane: Pane): Promise<Occupant | undefined> =>
    reader.occupant(pane, allowShell || pane.launch !== "");
  const pane = await findPane(panes, project.root, worker, occupantIn);
  if ("code" in pane) return { worker, obstacle: pane };
  const occupant = await occupantIn(pane);
  if (!occupant) return { worker, obstacle: { code: "dead-pane", text: "its pane is dead" } };
  if (!occupant.isBareShell || allowShell) return { worker, pane, occupant };
  return { worker, obstacle: { code: "bare-shell", text: `its pane runs a bare shell (${pane.command}), no agent` } };
}

function paneObstacle({ inputOff, inputAt }: Pane, now: number): Obstacle | undefined {
  if (inputOff) return { code: "input-off", text: "input to its pane is turned off" };
  // tmux counts whole seconds. Input that lies in the future comes from before the clock was set back.
  const isTyping = now - inputAt > -1000 && now - inputAt < TYPING_MS + 1000;
  return isTyping ? { code: "typing", text: "a person is typing in its session" } : undefined;
}
