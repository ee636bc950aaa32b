import type { TaskState } from "../../protocol/tasks/state.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { AgentState } from "../../protocol/wake.ts";
import { needsPerson } from "../../report/status/stall.ts";
import type { RoleStatus, Status, WorkerStatus } from "../../report/status/status.ts";
import { duration } from "../../text/duration.ts";
import { compareText, plural, shellWord } from "../../text/wording.ts";
import type { Block } from "./one-screen.ts";
import { oneScreen } from "./one-screen.ts";
import type { Column, Style } from "./terminal.ts";
import { type Cell, clip, paint, remedyLines, screenWidth, table, wrap } from "./terminal.ts";

const BLOCKS: Record<string, string> = {
  "mailbox-lost": "mail lost",
  "agent-missing": "no agent",
  "agent-limited": "limit",
  "agent-busy": "busy too long",
  "claim-stuck": "claim stuck",
  "work-stalled": "stopped",
  "wake-put-off": "wake put off",
  "mail-unclaimed": "mail is old",
  "held-for-approval": "approval",
  "merge-conflict": "merge conflict",
  "forwarded-not-completed": "not completed",
  "work-unseen": "work unseen",
  "several-in-process": "jammed",
};

const STATE_STYLES: Partial<Record<AgentState, Style>> = {
  asking: "yellow",
  limited: "yellow",
  gone: "red",
  unknown: "dim",
};

/** One worker. The role's queue stands on the row of its first. */
type Row = Omit<RoleStatus, "workers" | "new"> & Pick<WorkerStatus, "name" | "state" | "machine"> & { new?: number };

function workerRow(status: Row, ago: (at: string | undefined) => string): Cell[] {
  const { name, state, current, in_process, last_wake, blocked_by, new: waiting } = status;
  const others = in_process > 1 ? ` +${in_process - 1}` : "";
  const idle: Cell = [status.in_claim ? "in claim" : "-", "dim"];
  return [
    [status.machine ? `${name} on ${status.machine}` : name, "bold"],
    [state, STATE_STYLES[state]],
    in_process > 0 ? `${current?.subject ?? current?.id ?? "(unreadable)"}${others}` : idle,
    ago(current?.since),
    waiting ? `${waiting}` : [waiting === 0 ? "0" : "", "dim"],
    [BLOCKS[blocked_by ?? ""] ?? "", "yellow"],
    last_wake && (!last_wake.obstacle || (waiting ?? 0) + in_process > 0)
      ? `${ago(last_wake.at)} ago${last_wake.obstacle ? ", put off" : ""}`
      : "",
  ];
}

interface Item {
  code: string;
  message: string;
  fix: string;
  idle?: boolean;
  last_lines?: string[];
}

/** What stops everything comes before what stops one worker, and that before what stops one task. */
const URGENCY = [
  ...["mailbox-lost", "unreadable", "daemon-down", "heartbeat-stale", "delivery-delayed", "tmux-missing"],
  ...["machine-trouble", "receipt-overdue", "machine-silent"],
  ...["several-in-process", "wake-put-off", "agent-missing", "held-for-approval", "failed", "task-dropped"],
];

const heading = (title: string, hidden: number): string =>
  paint("bold", title) +
  (hidden > 0 ? paint("dim", clip(` (${hidden} more with --all)`, screenWidth() - title.length)) : "");

/** One of each kind comes before a second of any, so that fifty holds do not hide a dead agent. */
function itemBlock(title: string, items: Item[], root: string, height: number): Block {
  const rank = (code: string): number => URGENCY.indexOf(code) + 1 || URGENCY.length + 1;
  const ordered = [...Map.groupBy(items, ({ code }) => code).values()]
    .flatMap((group) => group.slice(0, height).map((item, turn) => ({ item, turn })))
    .sort(
      (a, b) =>
        a.turn - b.turn || Number(a.item.idle ?? 0) - Number(b.item.idle ?? 0) || rank(a.item.code) - rank(b.item.code),
    );
  const short = (text: string): string => text.replaceAll(`${root}/`, "");
  const entries = ordered
    .slice(0, height)
    .map(({ item: { message, fix, last_lines = [] } }) => [
      ...wrap(short(message), "- "),
      ...last_lines
        .slice(-Math.ceil(height / 4))
        .map((line) => paint("dim", `  │ ${clip(line.trim(), screenWidth() - 4)}`)),
      ...remedyLines(short(height < 18 ? fix.replace(/\nOr\b.*/s, "") : fix)),
    ]);
  return { title: (hidden) => [heading(title, hidden)], entries, count: items.length };
}

function failedItem({ id, path, from, to, subject, reason, needs_edit }: Status["failed"][number]): Item {
  return {
    code: "failed",
    message: `Failed: ${subject ? `'${subject}'` : id}${from && to ? ` from ${from} to ${to}` : ""}: ${reason}`,
    fix: `${needs_edit ? `Correct ${path}\nThen: ` : ""}swarmforge retry ${shellWord(id)}\nOr: swarmforge withdraw ${shellWord(id)}`,
  };
}

function ageOf({ at }: Status, then: string | null | undefined): string {
  const now = parseInstant(at) ?? 0;
  return then ? duration(Math.max(0, now - (parseInstant(then) ?? now))) : "";
}

/** Those heard longest ago come first. */
function machineBlock(status: Status, height: number): Block {
  const { machines = [] } = status;
  const ordered =
    machines.length > height / 4
      ? machines.toSorted((a, b) => compareText(a.last_heard ?? "", b.last_heard ?? ""))
      : machines;
  const [titles = "", ...rows] = table(
    [
      { title: "MACHINE", elastic: true },
      { title: "WORKERS", elastic: true },
      { title: "LAST HEARD" },
      { title: "NO RECEIPT FOR" },
    ],
    ordered
      .slice(0, height)
      .map(({ name, workers, last_heard, unreceipted_since }): Cell[] => [
        [name, "bold"],
        workers.join(", "),
        last_heard ? `${ageOf(status, last_heard)} ago` : ["never", "dim"],
        ageOf(status, unreceipted_since),
      ]),
  );
  const title = (hidden: number): string[] => [...(hidden > 0 ? [heading("Machines", hidden)] : []), titles];
  return { title, entries: rows.map((row) => [row]), count: machines.length };
}

function workerBlock(status: Status, height: number): Block {
  const { roles } = status;
  const all = roles.flatMap(({ workers, ...role }) =>
    workers.map((worker, index): Row => ({ ...role, ...worker, new: index === 0 ? role.new : undefined })),
  );
  const ago = (then: string | undefined): string => ageOf(status, then);
  const columns: Column[] = [
    { title: all.length > roles.length ? "WORKER" : "ROLE", elastic: true },
    { title: "AGENT" },
    { title: "WORKING ON", elastic: true },
    { title: "FOR", align: "right", spare: true },
    { title: "WAITING", align: "right" },
    { title: "BLOCKED BY", spare: true },
    { title: "LAST WAKE", elastic: true, spare: true },
  ];
  // The pipeline's order is kept for as long as all can be shown.
  const interest = (row: Row): number => (row.blocked_by ? 3 : row.new ? 2 : row.in_process > 0 ? 1 : 0);
  const ordered = all.length > height / 3 ? all.toSorted((a, b) => interest(b) - interest(a)) : all;
  const [titles = "", ...rows] = table(
    columns,
    ordered.slice(0, height).map((row) => workerRow(row, ago)),
  );
  const title = (hidden: number): string[] => [...(hidden > 0 ? [heading("Workers", hidden)] : []), titles];
  return { title, entries: rows.map((row) => [row]), count: all.length };
}

const TASK_STYLES: Record<TaskState, Style | undefined> = {
  dropped: "red",
  held: "yellow",
  working: "cyan",
  queued: undefined,
  waiting: "dim",
  done: "green",
  cancelled: "dim",
};

function taskBlock({ tasks }: Status, height: number): Block {
  const byState = Map.groupBy(tasks, ({ state }) => state);
  const groups = (Object.keys(TASK_STYLES) as TaskState[]).map((state) => ({ state, own: byState.get(state) ?? [] }));
  const tally = groups.flatMap(({ state, own }) => (own.length > 0 ? `${own.length} ${state}` : []));
  const listed = groups.flatMap(({ state, own }) =>
    state === "done" || state === "cancelled" ? own.slice(-height).reverse() : own.slice(0, height),
  );
  const cells = listed
    .slice(0, height)
    .map(({ name, state, role, worker, after, merged }): Cell[] => [
      name,
      [state, TASK_STYLES[state]],
      merged === false
        ? "not merged yet"
        : after?.length
          ? `after ${after.join(", ")}`
          : state === "cancelled"
            ? ""
            : (worker ?? role ?? ""),
    ]);
  const [, ...rows] = table([{ title: "", elastic: true }, { title: "" }, { title: "", elastic: true }], cells);
  const title = tasks.length > 0 ? wrap(tally.join(", "), "Tasks: ").map((line) => paint("bold", line)) : [];
  return { title: () => title, entries: rows.map((row) => [row]), count: tasks.length, isKept: tasks.length > 0 };
}

function footer({ daemon, outbox, profile, moved_from, machine }: Status): Block {
  const running = daemon.running
    ? `running${daemon.kind === "upstream" ? ", upstream's" : ""} (pid ${daemon.pid})`
    : "not running";
  const queued = outbox > 0 ? `, ${plural(outbox, "handoff")} in the outboxes` : "";
  const title = [
    ...wrap(`Daemon ${running}${queued}. Profile ${profile.name} (${profile.reason}).`, "").map((line) =>
      paint(daemon.running ? "dim" : "red", line),
    ),
    ...(machine ? wrap(`This is the machine ${machine}. The queues and the board are at home.`, "") : []),
    ...(moved_from ? wrap(`The project is read-only, as it was moved or copied from ${moved_from}`, "") : []),
  ];
  return { title: () => title, entries: [], count: 0, isKept: true };
}

/** In at most `height` rows: what needs a person, then the workers, then the tasks. */
export function statusLines(status: Status, height: number): string[] {
  const { stalls, failed, root } = status;
  const needs = itemBlock("Needs you", [...stalls.filter(needsPerson), ...failed.map(failedItem)], root, height);
  const notes = itemBlock(
    "Worth knowing",
    stalls.filter((stall) => !needsPerson(stall)),
    root,
    height,
  );
  if (needs.count === 0) Object.assign(needs, { title: () => [paint("green", "Nothing needs you.")], isKept: true });
  const [workers, tasks, all] = [workerBlock(status, height), taskBlock(status, height), Number.POSITIVE_INFINITY];
  const machines = machineBlock(status, height);
  // biome-ignore format: one row per round
  const turns: [Block, number][] = [
    [needs, 1], [needs, 2], [workers, 4], [needs, 3], [workers, 8], [machines, 2], [tasks, 3], [notes, 1],
    [needs, all], [workers, all], [notes, 2], [tasks, 8], [machines, all], [notes, all], [tasks, all],
  ];
  return oneScreen([needs, workers, machines, tasks, notes, footer(status)], turns, height);
}
