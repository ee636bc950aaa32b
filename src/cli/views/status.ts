import { parseInstant } from "../../protocol/time.ts";
import type { AgentState } from "../../protocol/wake.ts";
import type { RoleStatus, Status } from "../../report/status/status.ts";
import { duration } from "../../text/duration.ts";
import { plural, shellWord } from "../../text/wording.ts";
import type { Style } from "./terminal.ts";
import { type Cell, clip, paint, remedyLines, screenWidth, table, wrap } from "./terminal.ts";

const SHOWN = 8;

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

function roleRow(status: RoleStatus, ago: (at: string | undefined) => string): Cell[] {
  const { role, current, in_process, last_wake, blocked_by } = status;
  const others = in_process > 1 ? ` +${in_process - 1}` : "";
  const idle: Cell = [status.in_claim ? "in claim" : "-", "dim"];
  const state = status.workers[0]?.state ?? "unknown";
  return [
    [role, "bold"],
    [state, STATE_STYLES[state]],
    in_process > 0 ? `${current?.subject ?? current?.id ?? "(unreadable)"}${others}` : idle,
    ago(current?.since),
    status.new > 0 ? `${status.new}` : ["0", "dim"],
    last_wake && (!last_wake.obstacle || status.new + in_process > 0)
      ? `${ago(last_wake.at)} ago${last_wake.obstacle ? ", put off" : ""}`
      : "",
    [BLOCKS[blocked_by ?? ""] ?? "", "yellow"],
  ];
}

function section<T>(
  title: string,
  items: T[],
  describe: (item: T) => [text: string, fix: string, lastLines?: string[]],
): string[] {
  if (items.length === 0) return [];
  const entries = items.slice(0, SHOWN).flatMap((item) => {
    const [text, fix, lastLines = []] = describe(item);
    const quote = lastLines.map((line) => paint("dim", `  │ ${clip(line.trim(), screenWidth() - 4)}`));
    return [...wrap(text, "- "), ...quote, ...remedyLines(fix)];
  });
  return [
    "",
    paint("bold", title),
    ...entries,
    ...(items.length > SHOWN ? [`and ${items.length - SHOWN} more; --json lists them all`] : []),
  ];
}

export function statusLines(status: Status): string[] {
  const { daemon, profile, roles, stalls, failed } = status;
  const now = parseInstant(status.at) ?? 0;
  const ago = (at: string | undefined): string => (at ? duration(Math.max(0, now - (parseInstant(at) ?? now))) : "");
  const running = daemon.running
    ? paint("green", `running${daemon.kind === "upstream" ? ", upstream's" : ""} (pid ${daemon.pid})`)
    : paint("red", "not running");
  const columns = [
    { title: "ROLE", elastic: true },
    { title: "AGENT" },
    { title: "WORKING ON", elastic: true },
    { title: "FOR", align: "right" },
    { title: "WAITING", align: "right" },
    { title: "LAST WAKE", elastic: true },
    { title: "BLOCKED BY" },
  ] as const;
  const [holds, others] = [true, false].map((wanted) =>
    stalls.filter(({ code }) => (code === "held-for-approval") === wanted),
  );
  return [
    `Daemon   ${running}, ${plural(status.outbox, "handoff")} in the outboxes`,
    `Profile  ${profile.name} (${profile.reason})`,
    ...(status.moved_from ? wrap(`read-only, as it was moved or copied from ${status.moved_from}`, "Project  ") : []),
    "",
    ...table(
      [...columns],
      roles.map((role) => roleRow(role, ago)),
    ),
    ...section("Stalled", others?.filter(({ idle }) => !idle) ?? [], ({ message, fix, last_lines }) => [
      message,
      fix,
      last_lines,
    ]),
    ...section("Held", holds ?? [], ({ message, fix }) => [message, fix]),
    ...section("Failed", failed, ({ id, path, from, to, subject, reason, needs_edit }) => [
      `${subject ? `'${subject}'` : id}${from && to ? ` from ${from} to ${to}` : ""}: ${reason}`,
      `${needs_edit ? `Correct ${path.replace(`${status.root}/`, "")}\nThen: ` : ""}swarmforge retry ${shellWord(id)}`,
    ]),
    ...section("Worth knowing", others?.filter(({ idle }) => idle) ?? [], ({ message, fix }) => [message, fix]),
  ];
}
