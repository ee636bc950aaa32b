import { parseInstant } from "../../protocol/time.ts";
import type { RoleStats, Stats } from "../../report/stats.ts";
import { duration } from "../../text/duration.ts";
import { firstFew, plural } from "../../text/wording.ts";
import { paint, table, wrap } from "./terminal.ts";

export const STAT_TITLES = ["Done", "Per hour", "Waiting", "Wait", "Wait p95", "Work", "Work p95", "Busy"];

const percent = (share: number | null): string => (share === null ? "-" : `${Math.round(100 * share)}%`);

/** The figures under `STAT_TITLES`. */
export function statCells({ completed, per_hour, waiting, wait_ms, work_ms, busy }: RoleStats): string[] {
  const spans = [wait_ms.median, wait_ms.p95, work_ms.median, work_ms.p95].map((ms) =>
    ms === null ? "-" : duration(ms),
  );
  return [
    `${completed}`,
    per_hour === null ? "-" : per_hour.toFixed(per_hour < 100 ? 1 : 0),
    `${waiting}`,
    ...spans,
    percent(busy),
  ];
}

export function periodText({ from, to, handoffs }: Stats): string {
  if (!from || !to) return `${plural(handoffs, "handoff")} delivered`;
  const length = duration((parseInstant(to) ?? 0) - (parseInstant(from) ?? 0));
  return `${plural(handoffs, "handoff")} delivered in ${length}, from ${from.slice(0, 16).replace("T", " ")} UTC`;
}

export function timeShare(role: RoleStats, { roles }: Stats): number {
  return (
    role.total_ms /
    Math.max(
      roles.reduce((sum, { total_ms }) => sum + total_ms, 0),
      1,
    )
  );
}

export function bottleneckText(stats: Stats): string {
  const slowest = stats.roles.find(({ role }) => role === stats.bottleneck);
  if (!slowest) return "There is too little history to name a bottleneck.";
  return `The bottleneck is ${slowest.role}: ${Math.round(100 * timeShare(slowest, stats))}% of all waiting and working time is spent there.`;
}

/** How busy each pool's workers were, and where one more would help. */
export function workerTexts({ roles, needs_worker }: Stats): string[] {
  const pools = roles.filter(({ workers }) => workers.length > 1);
  const short = roles.find(({ role }) => role === needs_worker);
  return [
    ...pools.map(
      ({ workers }) =>
        `Busy: ${firstFew(
          workers.map(({ name, busy }) => `${name} ${percent(busy)}`),
          16,
        )}.`,
    ),
    short
      ? `Another worker would help ${short.role}: for ${duration(short.short_ms)}, mail waited while ${short.workers.length > 1 ? `all ${short.workers.length} were` : "its one worker was"} busy.`
      : "No role was short of a worker for long.",
  ];
}

export function statsLines(stats: Stats): string[] {
  const columns = STAT_TITLES.map((title) => ({ title: title.toUpperCase(), align: "right" as const }));
  return [
    periodText(stats),
    "",
    ...table(
      [{ title: "ROLE", elastic: true }, ...columns],
      stats.roles.map((role) => [[role.role, role.role === stats.bottleneck ? "yellow" : "bold"], ...statCells(role)]),
    ),
    "",
    paint("dim", "WAIT and WORK are medians. A batch counts once."),
    ...[bottleneckText(stats), ...workerTexts(stats)].flatMap((text) => wrap(text, "")),
  ];
}
