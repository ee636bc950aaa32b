import type { Place } from "../project/mailbox.ts";
import type { Project } from "../project/project.ts";
import type { Role } from "../project/roles.ts";
import { isPool } from "../project/roles.ts";
import { header } from "../protocol/handoff.ts";
import { reservedFor } from "../protocol/names.ts";
import { isOnlyToMerge } from "../protocol/tasks/course.ts";
import { instant, parseInstant } from "../protocol/time.ts";
import { isOurDaemonRunning } from "../store/locks.ts";
import { surveyMail } from "../store/mail/survey.ts";

/** One claim's worth of work: a task, or a whole batch. Times are milliseconds since the epoch. */
export interface Visit {
  label: string;
  handoffs: number;
  enqueued?: number;
  dequeued?: number;
  completed?: number;
  state: Place["state"];
  worker: string;
  /** Only that worker could take it, so no further one would have spared its wait. */
  isKept: boolean;
}

export interface Spread {
  median: number | null;
  p95: number | null;
}

export interface RoleStats {
  role: string;
  /** Handoffs. */
  completed: number;
  in_process: number;
  waiting: number;
  /** Finished claims: a batch counts once. */
  claims: number;
  per_hour: number | null;
  wait_ms: Spread;
  work_ms: Spread;
  /** Waiting and working together, over all its claims. */
  total_ms: number;
  /** The share of the period in which its workers had work, on average and each. */
  busy: number | null;
  workers: { name: string; claims: number; busy: number | null }[];
  /** For how long mail waited that a further worker could have taken, as all of them had work. */
  short_ms: number;
}

export interface Stats {
  from: string | null;
  to: string | null;
  handoffs: number;
  roles: RoleStats[];
  /** The role at which work spends the most time. */
  bottleneck: string | null;
  /** The role that was short of a worker for longest, if that was for a tenth of the period. */
  needs_worker: string | null;
}

export interface History {
  lanes: Map<Role, Visit[]>;
  /** The first and last thing that happened. While a daemon runs, unfinished work is happening. */
  start: number;
  end: number;
  /** When it was read, if anything is unfinished or a period was asked for; otherwise `end`. */
  now: number;
}

const earliest = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined || (b !== undefined && b < a) ? b : a;

/** With `since`, the work that was unfinished at some time after it. */
export function readHistory(project: Project, since?: number): History {
  let isOpen = since !== undefined;
  const lanes = new Map<Role, Visit[]>(project.roles.map((role) => [role, []]));
  const batches = new Map<Place, Visit>();
  let [start, end] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  surveyMail(
    project,
    {
      mail({ handoff, defect, place, name }, owner) {
        if (defect !== undefined || !handoff || !owner || place.state === "withdrawn") return;
        const enqueued = parseInstant(header(handoff, "enqueued_at"));
        const dequeued = place.state === "new" ? undefined : parseInstant(header(handoff, "dequeued_at"));
        const completed = place.state === "completed" ? parseInstant(header(handoff, "completed_at")) : undefined;
        if (!place.isLive && (completed ?? dequeued ?? enqueued ?? 0) < (since ?? 0)) return;
        isOpen ||= place.isLive;
        start = Math.min(start, enqueued ?? dequeued ?? start);
        end = Math.max(end, completed ?? dequeued ?? enqueued ?? end);
        const batch = batches.get(place);
        if (batch) {
          Object.assign(batch, {
            handoffs: batch.handoffs + 1,
            enqueued: earliest(batch.enqueued, enqueued),
            dequeued: earliest(batch.dequeued, dequeued),
          });
          return;
        }
        const label = header(handoff, "task") ?? header(handoff, "message") ?? "";
        const keeper = reservedFor(name, owner.name);
        const worker = isPool(owner) ? (header(handoff, "worker") ?? keeper ?? owner.name) : owner.workers[0].name;
        const isKept = (isPool(owner) && keeper !== undefined) || isOnlyToMerge(handoff, project.pipeline);
        const visit: Visit = { label, handoffs: 1, enqueued, dequeued, completed, state: place.state, worker, isKept };
        if (place.isBatch) batches.set(place, visit);
        lanes.get(owner)?.push(visit);
      },
    },
    { onlyCopies: true, since },
  );
  const now = isOpen && end >= start ? Math.max(Date.now(), end) : end;
  // A swarm that has been stopped has not been slow ever since.
  const isRunning = isOurDaemonRunning(project.root);
  [start, end] = [
    Math.max(start, since ?? start),
    Math.max(isRunning ? now : end, end >= start ? (since ?? end) : end),
  ];
  return { lanes, start, end, now };
}

/** The median is the middle value, or the mean of the middle two; p95 is by nearest rank. */
function spreadOf(spans: number[]): Spread {
  const sorted = Float64Array.from(spans).sort();
  const at = (rank: number): number => sorted[rank] ?? 0;
  const middle = (sorted.length - 1) / 2;
  if (sorted.length === 0) return { median: null, p95: null };
  return { median: (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2, p95: at(Math.ceil(sorted.length * 0.95) - 1) };
}

type Span = [from: number, until: number];

function workSpan({ dequeued, completed, state }: Visit, { start, end }: History): Span | undefined {
  const until = state === "completed" ? completed : end;
  return dequeued === undefined || until === undefined ? undefined : [Math.max(dequeued, start), until];
}

function shortMs(visits: Visit[], workers: number, history: History): number {
  const changes: { at: number; busy: number; waiting: number }[] = [];
  const add = (span: Span | undefined, busy: number, waiting: number): void => {
    if (span && span[1] > span[0])
      changes.push({ at: span[0], busy, waiting }, { at: span[1], busy: -busy, waiting: -waiting });
  };
  for (const visit of visits) {
    const { enqueued, dequeued = history.end, isKept } = visit;
    add(workSpan(visit, history), 1, 0);
    if (enqueued !== undefined && !isKept) add([Math.max(enqueued, history.start), dequeued], 0, 1);
  }
  let [busy, waiting, since, total] = [0, 0, 0, 0];
  for (const change of changes.sort((a, b) => a.at - b.at)) {
    if (busy >= workers && waiting > 0) total += change.at - since;
    [busy, waiting, since] = [busy + change.busy, waiting + change.waiting, change.at];
  }
  return total;
}

function workerStats({ workers }: Role, visits: Visit[], history: History): RoleStats["workers"] {
  const byWorker = Map.groupBy(visits, ({ worker }) => worker);
  return workers.map(({ name }) => {
    const spans = (byWorker.get(name) ?? []).flatMap((visit) =>
      [workSpan(visit, history) ?? []].filter((span) => span.length > 0),
    );
    const worked = spans.reduce((sum, [from = 0, until = 0]) => sum + Math.max(until - from, 0), 0);
    const period = history.end - history.start;
    return { name, claims: spans.length, busy: period > 0 ? Math.min(worked / period, 1) : null };
  });
}

function roleStats(role: Role, visits: Visit[], history: History): RoleStats {
  const { start, end } = history;
  const workers = workerStats(role, visits, history);
  const [waits, works]: [number[], number[]] = [[], []];
  const counts = { completed: 0, in_process: 0, new: 0 };
  let [claims, total] = [0, 0];
  for (const { enqueued, dequeued, completed, state, handoffs } of visits) {
    counts[state as keyof typeof counts] += handoffs;
    if (state === "completed") claims++;
    // A negative span is a clock's mistake, not a time.
    if (enqueued !== undefined && dequeued !== undefined && dequeued >= enqueued) waits.push(dequeued - enqueued);
    if (dequeued !== undefined && completed !== undefined && completed >= dequeued) works.push(completed - dequeued);
    const until = state === "completed" ? completed : end;
    if (until !== undefined) total += Math.max(0, until - Math.max(enqueued ?? dequeued ?? until, start));
  }
  const per_hour = end > start ? (counts.completed * 3_600_000) / (end - start) : null;
  const { completed, in_process, new: waiting } = counts;
  return {
    role: role.name,
    completed,
    in_process,
    waiting,
    claims,
    per_hour,
    wait_ms: spreadOf(waits),
    work_ms: spreadOf(works),
    total_ms: total,
    busy: end > start ? workers.reduce((sum, { busy }) => sum + (busy ?? 0), 0) / workers.length : null,
    workers,
    short_ms: shortMs(visits, workers.length, history),
  };
}

export function statsOf(history: History): Stats {
  const { lanes, start, end, now } = history;
  const roles = [...lanes].map(([role, visits]) => roleStats(role, visits, history));
  const [slowest] = roles.toSorted((a, b) => b.total_ms - a.total_ms);
  const [shortest] = roles.toSorted((a, b) => b.short_ms - a.short_ms);
  return {
    from: end >= start ? instant(start) : null,
    to: end >= start ? instant(now) : null,
    handoffs: roles.reduce((sum, role) => sum + role.completed + role.in_process + role.waiting, 0),
    roles,
    bottleneck: slowest && slowest.total_ms > 0 ? slowest.role : null,
    needs_worker: shortest && shortest.short_ms > Math.max(end - start, 0) / 10 ? shortest.role : null,
  };
}
