import type { Project } from "../../project/project.ts";
import type { EventKind, LogEvent, Tally } from "../../report/log.ts";
import { firstFew, oneLine, plural } from "../../text/wording.ts";
import type { Style } from "./terminal.ts";
import { clip, paint } from "./terminal.ts";

const STYLES: Partial<Record<EventKind, Style>> = {
  done: "green",
  returned: "yellow",
  held: "yellow",
  rejected: "red",
  failed: "red",
  dropped: "red",
  claimed: "dim",
  completed: "dim",
};

export function eventLine({ at, event, role, worker, to, tasks, message }: LogEvent, { workers }: Project): string {
  const width = Math.min(2 * Math.max(...workers.map(({ name }) => name.length)) + 3, 28);
  const who = oneLine([worker ?? role, to].filter(Boolean).join(" → ")).padEnd(width);
  const what = oneLine([firstFew(tasks, 5), message && clip(message, 81)].filter(Boolean).join(": "));
  return `${paint("dim", at.slice(0, 19).replace("T", " "))}  ${paint(STYLES[event], event.padEnd(9))}  ${who}  ${what}`.trimEnd();
}

export function tallyLine({ events, ...counts }: Tally): string {
  const parts = Object.entries(counts).flatMap(([kind, count]) =>
    count > 0 || kind === "done" ? `${count} ${kind}` : [],
  );
  return paint("bold", `${plural(events, "event")}. Tasks: ${parts.join(", ")}.`);
}
