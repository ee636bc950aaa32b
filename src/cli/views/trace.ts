import { isLive } from "../../project/mailbox.ts";
import { instant, parseInstant } from "../../protocol/time.ts";
import type { Trace, TracedHop, TraceEvent } from "../../report/trace/trace.ts";
import { duration } from "../../text/duration.ts";
import { plural } from "../../text/wording.ts";
import { clip, fit, paint, type Style, screenWidth, widthOf, wrap } from "./terminal.ts";

const SHOWN_EVENTS = 6;
const STAMPS = ["created_at", "enqueued_at", "dequeued_at", "completed_at"] as const;

const STATES: Record<TracedHop["state"], [words: string, style: Style]> = {
  queued: ["in the outbox", "yellow"],
  held: ["held for approval", "yellow"],
  failed: ["failed", "red"],
  rejected: ["rejected", "red"],
  withdrawn: ["withdrawn", "dim"],
  sent: ["sent, but no copy is here", "yellow"],
  new: ["waiting to be claimed", "yellow"],
  in_process: ["in process", "cyan"],
  completed: ["completed", "green"],
};

const timesOf = (hop: TracedHop): (number | undefined)[] => STAMPS.map((name) => parseInstant(hop[name] ?? undefined));

/** `·` on its way, `░` waiting, `█` being worked on. */
function bar(hop: TracedHop, start: number, end: number, width: number): string {
  const column = (at: number): number =>
    Math.min(width - 1, Math.floor(((at - start) / Math.max(end - start, 1)) * width));
  const cells = Array<string>(width).fill(" ");
  const times = timesOf(hop);
  for (const [index, mark] of ["·", "░", "█"].entries()) {
    const from = times[index];
    const to = times[index + 1] ?? (isLive(hop) ? end : from);
    if (from !== undefined && to !== undefined) cells.fill(mark, column(from), Math.max(column(from), column(to)) + 1);
  }
  return cells.join("");
}

function timeline(hops: TracedHop[], start: number, last: number): string[] {
  const now = Date.now();
  // What is under way runs on towards now, but not so far that an old trace's hops shrink to nothing.
  const end = last + (hops.some(isLive) ? Math.min(Math.max(now - last, 0), Math.max(last - start, 60_000)) : 0);
  const labels = hops.map(
    ({ from, recipient, worker }, index) =>
      `${`${index + 1}`.padStart(`${hops.length}`.length)} ${from} → ${worker ?? recipient}`,
  );
  const labelWidth = Math.min(
    labels.reduce((most, label) => Math.max(most, widthOf(label)), 0),
    30,
  );
  const width = Math.max(screenWidth() - labelWidth - 21, 4);
  const times = (wait: string, work: string): string => `${fit(wait, 9, "right")}${fit(work, 9, "right")}`;
  const span = (ms: number | null, runningSince: string | null | false): string => {
    const since = parseInstant(runningSince || undefined);
    return ms !== null ? duration(ms) : since === undefined ? "-" : `${duration(Math.max(now - since, 0))}+`;
  };
  return [
    paint(
      "dim",
      `${" ".repeat(labelWidth + 2)}${fit("· sending  ░ waiting  █ working", width)} ${times("WAIT", "WORK")}`,
    ),
    ...hops.map(
      (hop, index) =>
        `${fit(labels[index] ?? "", labelWidth)} │${paint(STATES[hop.state][1], bar(hop, start, end, width))}│${times(span(hop.wait_ms, hop.state === "new" && hop.enqueued_at), span(hop.work_ms, hop.state === "in_process" && hop.dequeued_at))}`,
    ),
  ];
}

function details(hop: TracedHop, number: number, numbers: Map<string, number>, day: string): string[] {
  const clock = (at: string | null | undefined): string => {
    const time = parseInstant(at ?? undefined);
    return time === undefined
      ? ""
      : instant(time).startsWith(day)
        ? instant(time).slice(11, 21)
        : instant(time).slice(5, 16).replace("T", " ");
  };
  const eventText = ({ at, event, detail }: TraceEvent): string =>
    `${clock(at)} ${event.replace("wake-postponed", "wake put off")}${detail ? `: ${detail}` : ""}`.trim();
  const indent = " ".repeat(`${number}`.length + 1);
  const [words, style] = STATES[hop.state];
  const subject = [hop.task ?? hop.message, hop.commit, hop.course === "return" && "(returned)"]
    .filter(Boolean)
    .join(" ");
  const parents = hop.follows.flatMap((id) => numbers.get(`${id} ${hop.from}`) ?? []);
  const link = parents.length > 0 ? `; follows ${parents.join(", ")}${hop.inferred ? " (inferred)" : ""}` : "";
  const stamps = STAMPS.flatMap((name, index) =>
    hop[name] ? `${["sent", "arrived", "claimed", "done"][index]} ${clock(hop[name])}` : [],
  );
  const skipped = hop.events.length - SHOWN_EVENTS;
  const events =
    skipped > 0
      ? [
          ...hop.events.slice(0, 2).map(eventText),
          `${skipped + 1} more; --json lists them`,
          ...hop.events.slice(3 - SHOWN_EVENTS).map(eventText),
        ]
      : hop.events.map(eventText);
  const title = clip(
    `${number} ${hop.from} → ${hop.worker ?? hop.recipient}: ${subject}`,
    screenWidth() - words.length - 2,
  );
  return [
    `${paint("bold", title)}  ${paint(style, words)}`,
    ...wrap(`${hop.id}${hop.batch ? ", in a batch" : ""}${link}`, indent).map((line) => paint("dim", line)),
    ...(hop.task && hop.message ? wrap(`"${hop.message}"`, indent) : []),
    ...(stamps.length > 0 ? wrap(stamps.join(", "), indent) : []),
    ...events.flatMap((text) => wrap(text, indent, `${indent}  `)),
    ...hop.warnings.flatMap((text) => wrap(text, `${indent}! `)).map((line) => paint("red", line)),
  ];
}

function restingText({ task, pruned }: Trace): string {
  if (pruned) return "It has been pruned.";
  if (task?.state === "dropped") return `It was dropped by ${task.role}.`;
  return task ? `It is ${task.state}.` : "Nothing of it is under way.";
}

export function traceLines(trace: Trace): string[] {
  const { query, handoffs } = trace;
  if (handoffs.length === 0) return wrap(`${query}: no mail. ${restingText(trace)}`, "");
  const times = handoffs.flatMap(timesOf).filter((at) => at !== undefined);
  const [start, end] =
    times.length > 0 ? [times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b))] : [0, 0];
  const day = instant(start).slice(0, 10);
  const numbers = new Map(handoffs.map(({ id, recipient }, index) => [`${id} ${recipient}`, index + 1]));
  const open = handoffs.filter(({ state }) => !["completed", "withdrawn", "rejected"].includes(state)).slice(-3);
  const where =
    open.length > 0
      ? `Now: ${open.map(({ state, recipient, worker }) => `${STATES[state][0]} (${worker ?? recipient})`).join("; ")}.`
      : restingText(trace);
  const when = times.length > 0 ? ` in ${duration(end - start)}, from ${day} ${instant(start).slice(11, 19)} UTC` : "";
  return [
    ...wrap(`${query}: ${plural(handoffs.length, "hop")}${when}. ${where}`, "").map((line) => paint("bold", line)),
    "",
    ...timeline(handoffs, start, end),
    "",
    ...handoffs.flatMap((hop, index) => details(hop, index + 1, numbers, day)),
  ];
}
