// What has happened, as the mail's stamps and the tasks' records tell it.

import type { Project } from "../project/project.ts";
import { headlineOf } from "../protocol/bodies.ts";
import { isDashboardSender, splitRecipients } from "../protocol/fields.ts";
import { instant, parseInstant } from "../protocol/time.ts";
import { fileIn, pathOf } from "../store/mail/mail.ts";
import { reasonFor } from "../store/mail/set-aside.ts";
import { readTasks } from "../store/tasks.ts";
import { lstatIfAny } from "../system/fs/read.ts";
import type { Hop } from "./trace/hops.ts";
import { readHops } from "./trace/hops.ts";

const TALLIED = ["created", "done", "returned", "rejected", "cancelled", "dropped", "failed"] as const;

export type EventKind =
  | (typeof TALLIED)[number]
  | "sent"
  | "copied"
  | "held"
  | "approved"
  | "claimed"
  | "completed"
  | "released"
  | "retried"
  | "withdrawn";

export interface LogEvent {
  at: string;
  event: EventKind;
  /** Who did it, or whose work it was done to. */
  role?: string;
  /** Which one, in a pool. */
  worker?: string;
  to?: string;
  tasks: string[];
  message?: string;
  /** The handoff's. */
  id?: string;
}

/** How many events there are, and how many tasks had each kind. */
export type Tally = Record<"events" | (typeof TALLIED)[number], number>;

/** A drop is told by the task's record, and after `retry` by its mail, which must not make it a second event. */
export const eventKey = ({ at, event, role, worker, id, tasks }: LogEvent): string =>
  event === "dropped" ? `${at} ${event} ${tasks[0]}` : `${at} ${event} ${worker ?? role} ${id ?? tasks}`;

type Moment = [event: EventKind, at: string | undefined, details?: Partial<LogEvent>];

/** What all the recipients of a handoff have in common. */
function handoffMoments(hop: Hop): Moment[] {
  const { from, to, course, state, created_at, enqueued_at, extras = {}, message } = hop;
  const sending =
    from === "(Retry)" ? "retried" : course === "return" ? "returned" : course === "reverse" ? "copied" : "sent";
  const parties = { role: isDashboardSender(from) ? undefined : from, worker: extras.sent_by, to };
  const wasHeld = state === "held" || state === "rejected" || extras.approved !== undefined;
  const failure =
    state === "failed" || state === "rejected" ? { ...parties, message: reasonFor(fileIn(hop.place, hop.name)) } : {};
  const failedAt = state === "failed" ? lstatIfAny(pathOf(hop))?.ctimeMs : undefined;
  return [
    [sending, created_at ?? enqueued_at, { ...parties, message }],
    ["held", wasHeld ? created_at : undefined, parties],
    ["approved", extras.approved && enqueued_at, parties],
    ["done", course === "finished" && state !== "withdrawn" ? enqueued_at : undefined, parties],
    ["rejected", state === "rejected" ? extras.rejected_at : undefined, failure],
    ["failed", failedAt ? instant(failedAt) : undefined, failure],
    ["withdrawn", extras.withdrawn_at, parties],
  ];
}

function copyMoments({
  recipient: role,
  worker,
  dequeued_at,
  completed_at,
  extras = {},
  keys,
  message,
}: Hop): Moment[] {
  const details = { role, message: keys.length === 0 ? message : undefined };
  // The file names only its last holder, who need not be the one that it was taken from.
  return [
    ["released", extras.released_at, details],
    ["dropped", extras.dropped_at, details],
    ["retried", extras.retried_at, details],
    ["claimed", dequeued_at, { ...details, worker }],
    ["completed", completed_at, { ...details, worker }],
  ];
}

/** In time order. Only files that have `changedSince` are read. */
export function readLog(
  project: Project,
  since: number | undefined,
  role: string | undefined,
  changedSince: number | undefined = since,
): LogEvent[] {
  const tasks = readTasks(project.root);
  const timed: { time: number; event: LogEvent }[] = [];
  const add = (moments: Moment[], common: Pick<LogEvent, "tasks" | "id">): void => {
    for (const [event, at, details] of moments) {
      const time = parseInstant(at);
      const isOwn = role === undefined || details?.role === role || splitRecipients(details?.to ?? "").includes(role);
      if (time !== undefined && time >= (since ?? time) && isOwn)
        timed.push({ time, event: { at: instant(time), event, ...details, ...common } });
    }
  };
  for (const { name, created } of tasks.cards ?? []) add([["created", created]], { tasks: [name] });
  const hops = readHops([project], { since: changedSince });
  for (const copies of Map.groupBy(hops, ({ id, fingerprint }) => `${id} ${fingerprint}`).values()) {
    const hop = copies.find(({ enqueued_at }) => enqueued_at) ?? (copies[0] as Hop);
    const names = hop.keys.map((key, index) => (index === 0 && hop.task) || tasks.named(key).name);
    add(handoffMoments(hop), { tasks: names, id: hop.id });
    for (const copy of copies) add(copyMoments(copy), { tasks: names, id: hop.id });
  }
  for (const { name, cancelled, dropped, isRetired } of tasks.records) {
    const moments: Moment[] = [
      ["dropped", dropped?.at, { role: dropped?.role }],
      ["cancelled", cancelled?.at, { message: cancelled?.message && headlineOf(cancelled.message) }],
    ];
    if (!isRetired) add(moments, { tasks: [name] });
  }
  return timed.sort((a, b) => a.time - b.time).map(({ event }) => event);
}

export function tallyOf(events: LogEvent[]): Tally {
  const byKind = Map.groupBy(events, ({ event }) => event);
  const counts = TALLIED.map((kind) => [kind, new Set(byKind.get(kind)?.flatMap(({ tasks }) => tasks)).size]);
  return { events: events.length, ...Object.fromEntries(counts) };
}
