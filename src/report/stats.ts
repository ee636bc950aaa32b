import type { Place } from "../project/mailbox.ts";
import type { Project } from "../project/project.ts";
import type { Role } from "../project/roles.ts";
import { header } from "../protocol/handoff.ts";
import { instant, parseInstant } from "../protocol/time.ts";
import { isOurDaemonRunning } from "../store/locks.ts";
import { surveyMail } from "../store/mail/survey.ts";

/** One claim's worth of work: a task, or a whole batch. Times are milliseconds since the epoch. */
export interface Stint {
  label: string;
  handoffs: number;
  enqueued?: number;
  dequeued?: number;
  completed?: number;
  state: Place["state"];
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
}

export interface Stats {
  from: string | null;
  to: string | null;
  handoffs: number;
  roles: RoleStats[];
  /** The role at which work spends the most time. */
  bottleneck: string | null;
}

export interface History {
  lanes: Map<string, Stint[]>;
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
  const lanes = new Map<Role, Stint[]>(project.roles.map((role) => [role, []]));
  const batches = new Map<Place, Stint>();
  let [start, end] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  surveyMail(
    project,
    {
      mail({ handoff, defect, place }, owner) {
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
        const stint: Stint = { label, handoffs: 1, enqueued, dequeued, completed, state: place.state };
        if (place.isBatch) batches.set(place, stint);
        lanes.get(owner)?.push(stint);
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
  return { lanes: new Map([...lanes].map(([role, stints]) => [role.name, stints])), start, end, now };
}

/** The median is the middle value, or the mean of the middle two; p95 is by nearest rank. */
function spreadOf(spans: number[]): Spread {
  const sorted = Float64Array.from(spans).sort();
  const at = (rank: number): number => sorted[rank] ?? 0;
  const middle = (sorted.length - 1) / 2;
  if (sorted.length === 0) return { median: null, p95: null };
  return { median: (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2, p95: at(Math.ceil(sorted.length * 0.95) - 1) };
}

function roleStats(role: string, stints: Stint[], { start, end }: History): RoleStats {
  const [waits, works]: [number[], number[]] = [[], []];
  const counts = { completed: 0, in_process: 0, new: 0 };
  let [claims, total] = [0, 0];
  for (const { enqueued, dequeued, completed, state, handoffs } of stints) {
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
    role,
    completed,
    in_process,
    waiting,
    claims,
    per_hour,
    wait_ms: spreadOf(waits),
    work_ms: spreadOf(works),
    total_ms: total,
  };
}

export function statsOf(history: History): Stats {
  const { lanes, start, end, now } = history;
  const roles = [...lanes].map(([role, stints]) => roleStats(role, stints, history));
  const [slowest] = roles.toSorted((a, b) => b.total_ms - a.total_ms);
  return {
    from: end >= start ? instant(start) : null,
    to: end >= start ? instant(now) : null,
    handoffs: roles.reduce((sum, role) => sum + role.completed + role.in_process + role.waiting, 0),
    roles,
    bottleneck: slowest && slowest.total_ms > 0 ? slowest.role : null,
  };
}
