/** The step that writes a header. */
export type Owner =
  "submit" | "approve" | "daemon" | "claim" | "complete" | "reject" | "release" | "withdraw" | "retry";

/** How far a file has come: the sender's original, or a recipient's copy in one of the inbox folders. */
const STAGES = ["outbox", "new", "in_process", "completed"] as const;
export type Stage = (typeof STAGES)[number];

export const HANDOFF_TYPES = ["git_handoff", "note"] as const;
export type HandoffType = (typeof HANDOFF_TYPES)[number];

export interface HeaderRule {
  name: string;
  owner: Owner;
  /** The first stage in which it may appear. */
  from: Stage;
  /** Which handoffs must have it from that stage on. */
  required?: HandoffType | "all";
  /** Which drafts may set it. */
  drafted?: HandoffType | "all";
  /** A second writer, which makes it no part of a handoff's identity. */
  rewrittenBy?: Owner;
  /** It holds an instant. Those of the required headers must rise in the table's order. */
  time?: true;
  meaning: string;
}

/** The one source of header ownership, in the order in which headers are written. */
// biome-ignore format: one row per header
const HEADERS = [
  { name: "id", owner: "submit", from: "outbox", required: "all", meaning: "`<stamp>_<sequence>_from_<sender>`" },
  { name: "from", owner: "submit", from: "outbox", required: "all", meaning: "The sending role" },
  { name: "to", owner: "submit", from: "outbox", required: "all", drafted: "all", meaning: "All recipients, joined by commas" },
  { name: "recipient", owner: "daemon", from: "new", required: "all", meaning: "The role this copy is for" },
  { name: "priority", owner: "submit", from: "outbox", required: "all", drafted: "all", meaning: "`00` (first) to `99` (last)" },
  { name: "type", owner: "submit", from: "outbox", required: "all", drafted: "all", meaning: "`git_handoff` or `note`" },
  { name: "role", owner: "submit", from: "outbox", required: "git_handoff", meaning: "The same as `from`" },
  { name: "task_id", owner: "submit", from: "outbox", drafted: "git_handoff", meaning: "The id of the task's card" },
  { name: "task", owner: "submit", from: "outbox", required: "git_handoff", drafted: "git_handoff", meaning: "The task's name" },
  { name: "commit", owner: "submit", from: "outbox", required: "git_handoff", drafted: "git_handoff", meaning: "The commit to merge, as 10 hex digits" },
  { name: "artifacts", owner: "submit", from: "outbox", meaning: "The changed files, joined by commas" },
  { name: "task_base_commit", owner: "submit", from: "outbox", rewrittenBy: "claim", meaning: "The holder's HEAD before it merged this work" },
  { name: "message", owner: "submit", from: "outbox", required: "note", drafted: "all", meaning: "The message's first 80 characters. The body has it all" },
  { name: "created_at", owner: "submit", from: "outbox", required: "all", time: true, meaning: "When it was queued" },
  { name: "enqueued_at", owner: "daemon", from: "new", required: "all", time: true, meaning: "When this copy was delivered" },
  { name: "approved", owner: "approve", from: "outbox", meaning: "`true` ends a hold" },
  { name: "carries", owner: "submit", from: "outbox", meaning: "Further task keys that travel along, as a JSON array" },
  { name: "follows", owner: "submit", from: "outbox", meaning: "The ids of the work the sender held, joined by commas" },
  { name: "sent_by", owner: "submit", from: "outbox", meaning: "The worker that sent it, in a role that has several" },
  { name: "built_on", owner: "submit", from: "outbox", meaning: "The commits that the sender had before its own work, joined by commas" },
  { name: "course", owner: "submit", from: "outbox", meaning: "`return` or `finished`: what it does to its task" },
  { name: "non-forwarding", owner: "submit", from: "outbox", meaning: "`true`: merge this, and do not hand it on" },
  { name: "dequeued_at", owner: "claim", from: "in_process", required: "all", time: true, meaning: "When it was claimed" },
  { name: "worker", owner: "claim", from: "in_process", meaning: "The worker that claimed it, in a role that has several" },
  { name: "completed_at", owner: "complete", from: "completed", required: "all", time: true, meaning: "When it was completed" },
  { name: "rejected_at", owner: "reject", from: "new", time: true, meaning: "When its result was last rejected" },
  { name: "reject_comment", owner: "reject", from: "new", meaning: "The reviewer's comment, as a JSON string" },
  { name: "released_at", owner: "release", from: "new", time: true, meaning: "When it was last put back" },
  { name: "dropped_at", owner: "retry", from: "new", time: true, meaning: "When it was last completed without being handed on" },
  { name: "retried_at", owner: "retry", from: "new", time: true, meaning: "When it was last given back after being dropped" },
  { name: "withdrawn_at", owner: "withdraw", from: "outbox", time: true, meaning: "When it was taken back" },
] as const satisfies readonly HeaderRule[];

export type HeaderName = (typeof HEADERS)[number]["name"];
export const RULES: readonly (HeaderRule & { name: HeaderName })[] = HEADERS;

const RULE_BY_NAME = new Map<string, HeaderRule>(RULES.map((rule) => [rule.name, rule]));

export function ruleFor(name: string): HeaderRule | undefined {
  return RULE_BY_NAME.get(name);
}

/** Headers to set, or with undefined to remove. */
export type HeaderValues = Partial<Record<HeaderName, string | undefined>>;

/** The headers that a step may write, so that the compiler holds each step to the table. */
export type OwnedBy<O extends Owner> = Partial<
  Record<Extract<(typeof HEADERS)[number], { owner: O } | { rewrittenBy: O }>["name"], string | undefined>
>;

export function isAllowedAt(rule: HeaderRule, stage: Stage): boolean {
  return STAGES.indexOf(stage) >= STAGES.indexOf(rule.from);
}

export function appliesTo(scope: HandoffType | "all" | undefined, type: string | undefined): boolean {
  return scope === "all" || (scope !== undefined && scope === type);
}

/** Removes the stamps of every step after `stage`, for a file that goes back to it. */
export function rewindTo(stage: Stage): HeaderValues {
  return Object.fromEntries(RULES.filter((rule) => !isAllowedAt(rule, stage)).map((rule) => [rule.name, undefined]));
}
