import type { Context } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { MailState } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import { PUT_BACK_STAMPS } from "../../protocol/fields.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import { withoutSharing } from "../../protocol/names.ts";
import type { TaskState } from "../../protocol/tasks/state.ts";
import { parseInstant } from "../../protocol/time.ts";
import { readStanding } from "../../queue/tasks/standings.ts";
import { fileIn, pathOf } from "../../store/mail/mail.ts";
import { reasonFor } from "../../store/mail/set-aside.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort } from "../../system/failure.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { exists, MIB, readTail } from "../../system/fs/read.ts";
import { duration } from "../../text/duration.ts";
import type { Hop } from "./hops.ts";
import { readHops } from "./hops.ts";
import { createdAt, Descent, journeyOf, namesAnyOf } from "./journey.ts";

export interface TraceEvent {
  at?: string;
  event: string;
  detail?: string;
}

export interface TracedHop
  extends Pick<Hop, "id" | "from" | "recipient" | "worker" | "type" | "course" | "task" | "message" | "commit"> {
  state: MailState;
  path: string;
  batch?: string;
  created_at: string | null;
  enqueued_at: string | null;
  dequeued_at: string | null;
  completed_at: string | null;
  wait_ms: number | null;
  work_ms: number | null;
  /** The ids of the work it came from. */
  follows: string[];
  /** No header states that link. */
  inferred: boolean;
  events: TraceEvent[];
  warnings: string[];
}

export interface Trace {
  query: string;
  /** Where the query names a task that is known. */
  task?: { name: string; state: TaskState; role?: string };
  /** Its mail is in the archive, and the paths say where it was. */
  pruned?: true;
  handoffs: TracedHop[];
}

const LOG_TAIL = 16 * MIB;

/** The daemons' holds and approvals by file name, and their wakes by role. */
function logEvents(projects: Project[], roles: Set<string>): Map<string, TraceEvent[]> {
  const events: [subject: string, event: TraceEvent][] = [];
  for (const path of projects.flatMap(({ root }) => [statePath(root, "oldLog"), statePath(root, "log")])) {
    const text = bestEffort(() => readTail(path, LOG_TAIL)) ?? "";
    for (const [, at, event = "", details = ""] of text.matchAll(
      /^(\S+) (held|approved|wake|wake-postponed) (.*)$/gm,
    )) {
      const role = details.slice(0, details.indexOf(" "));
      if (!event.startsWith("wake")) events.push([nameOf(details), { at, event }]);
      else if (roles.has(role)) events.push([role, { at, event, detail: details.slice(role.length + 1) }]);
    }
  }
  const unique = new Map(events.map((entry) => [`${entry[0]} ${entry[1].at} ${entry[1].event}`, entry]));
  const grouped = Map.groupBy(unique.values(), ([subject]) => subject);
  return new Map([...grouped].map(([subject, entries]) => [subject, entries.map(([, event]) => event)]));
}

function span(from: string | undefined, to: string | undefined): number | null {
  const [start, end] = [parseInstant(from), parseInstant(to)];
  return start === undefined || end === undefined ? null : end - start;
}

function eventsOf(hop: Hop, logged: Map<string, TraceEvent[]>): TraceEvent[] {
  const { extras = {} } = hop;
  const events = [...(logged.get(withoutSharing(hop.name, hop.recipient)) ?? [])];
  if (extras.approved && !events.some(({ event }) => event === "approved"))
    events.push({ at: hop.enqueued_at, event: "approved" });
  const until = hop.dequeued_at ?? extras.withdrawn_at;
  const whileWaiting = ({ at }: TraceEvent): boolean =>
    (span(hop.enqueued_at, at) ?? -1) >= 0 && (span(at, until) ?? 0) >= 0;
  events.push(...(logged.get(hop.worker ?? hop.recipient) ?? []).filter(whileWaiting));
  const reason =
    hop.state === "failed" || hop.state === "rejected" ? reasonFor(fileIn(hop.place, hop.name)) : undefined;
  if (hop.state === "failed") events.push({ event: "failed", detail: reason });
  if (extras.rejected_at)
    events.push({ at: extras.rejected_at, event: reason ? "rejected" : "restored", detail: reason });
  if (extras.released_at) events.push({ at: extras.released_at, event: "released" });
  if (extras.dropped_at) events.push({ at: extras.dropped_at, event: "dropped" });
  if (extras.retried_at) events.push({ at: extras.retried_at, event: "retried" });
  if (extras.withdrawn_at) events.push({ at: extras.withdrawn_at, event: "withdrawn" });
  const time = ({ at }: TraceEvent): number => parseInstant(at) ?? Number.MAX_SAFE_INTEGER;
  return events.sort((a, b) => time(a) - time(b));
}

function warningsOf(hop: Hop, parents: Hop[]): string[] {
  const steps = (["created_at", "enqueued_at", "dequeued_at", "completed_at"] as const).filter((name) => hop[name]);
  const pairs = [
    ...steps
      .slice(1)
      .map((name, index) => ({ name, earlier: steps[index], gap: span(hop[steps[index] ?? name], hop[name]) })),
    // Work that was released, rejected or retried has been claimed again since.
    ...parents
      .filter(({ extras }) => !PUT_BACK_STAMPS.some((name) => extras?.[name]))
      .map((parent) => ({
        name: "created_at",
        earlier: "the claim of the work it follows",
        gap: span(parent.dequeued_at, hop.created_at),
      })),
  ];
  return [
    ...(hop.disagreeing ?? []).map((path) => `copies disagree: ${path} differs from ${pathOf(hop)}`),
    ...pairs.flatMap(({ name, earlier, gap }) =>
      gap !== null && gap < 0 ? [`a clock runs backwards: ${name} is ${duration(-gap)} before ${earlier}`] : [],
    ),
  ];
}

/** For each hop without `follows`, the hops of the journey that its sender held, or else last had. */
function inferParents(journey: Hop[], descent: Descent): Map<Hop, Hop[]> {
  const parents = new Map<Hop, Hop[]>();
  for (const hop of journey)
    for (const child of descent.children(hop)) parents.set(child, [...(parents.get(child) ?? []), hop]);
  const lastHad = new Map<string, Hop>();
  for (const hop of journey) {
    const previous = lastHad.get(hop.from);
    const wasClaimed =
      previous && previous.id !== hop.id && (parseInstant(previous.dequeued_at) ?? Number.NaN) <= createdAt(hop);
    if (!parents.has(hop) && wasClaimed) parents.set(hop, [previous]);
    lastHad.set(hop.recipient, hop);
  }
  return parents;
}

async function standingNamed(context: Context, query: string): Promise<Trace["task"]> {
  const tasks = readTasks(context.project.root);
  const task = tasks.find(query.trim());
  if (!task) return undefined;
  const standing = await readStanding(context, tasks, task);
  return standing && { name: task.name, state: standing.state, role: standing.role };
}

/** `others` are copies of other machines' trees. */
export async function traceOf(context: Context, others: Project[], query: string): Promise<Trace> {
  const projects = [context.project, ...others];
  // The mail is worth showing even where the board or git is broken.
  const task = await standingNamed(context, query).catch(() => undefined);
  const present = readHops(projects);
  const isAbsent = !namesAnyOf(present, query);
  if (isAbsent && task) return { query, task, handoffs: [] };
  const isPruned = isAbsent && projects.some(({ root }) => exists(statePath(root, "archive")));
  const hops = isPruned ? readHops(projects, { withArchive: true }) : present;
  const descent = new Descent(hops);
  const journey = journeyOf(hops, descent, query);
  const logged = logEvents(projects, new Set(journey.map(({ worker, recipient }) => worker ?? recipient)));
  const inferredParents = inferParents(journey, descent);
  const handoffs = journey.map((hop): TracedHop => {
    const { id, from, recipient, state, type, course, message, commit } = hop;
    const guessed = hop.follows.length === 0 ? (inferredParents.get(hop) ?? []) : [];
    return {
      ...{ id, from, recipient, state, type, course, worker: hop.worker, task: hop.task, message, commit },
      path: pathOf(hop),
      batch: hop.place.isBatch ? nameOf(hop.place.folder) : undefined,
      created_at: hop.created_at ?? null,
      enqueued_at: hop.enqueued_at ?? null,
      dequeued_at: hop.dequeued_at ?? null,
      completed_at: (state === "completed" && hop.completed_at) || null,
      wait_ms: span(hop.enqueued_at, hop.dequeued_at),
      work_ms: state === "completed" ? span(hop.dequeued_at, hop.completed_at) : null,
      follows: [...hop.follows, ...guessed.map((parent) => parent.id)],
      inferred: guessed.length > 0,
      events: eventsOf(hop, logged),
      warnings: warningsOf(hop, descent.statedParents(hop)),
    };
  });
  return { query, task, pruned: trueOrAbsent(isPruned && !journey.some((hop) => exists(pathOf(hop)))), handoffs };
}
