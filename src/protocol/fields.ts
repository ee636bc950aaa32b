// What header values mean. Files keep the values as written, so every reader interprets them here.
import { type Handoff, header } from "./handoff.ts";

export const DEFAULT_PRIORITY = "50";
const COMMIT_DIGITS = 10;
export const TEXT_LIMIT = 80;

export function parsePriority(text: string): string | undefined {
  if (/^\d\d?$/.test(text)) return text.padStart(2, "0");
  const word = text.toLowerCase();
  return word === "high" ? "20" : word === "normal" ? DEFAULT_PRIORITY : word === "low" ? "80" : undefined;
}

export function isCommitHash(text: string): boolean {
  return /^[0-9a-f]{7,64}$/i.test(text);
}

/** As a handoff names a commit. */
export const shortHash = (hash: string): string => hash.slice(0, COMMIT_DIGITS);

export function splitRecipients(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function priorityOf(handoff: Handoff): string {
  return parsePriority(header(handoff, "priority") ?? "") ?? DEFAULT_PRIORITY;
}

export function typeOf(handoff: Handoff): string | undefined {
  return header(handoff, "type")?.toLowerCase();
}

export function isGitHandoff(handoff: Handoff): boolean {
  return typeOf(handoff) === "git_handoff";
}

export function recipientsOf(handoff: Handoff): string[] {
  return splitRecipients(header(handoff, "to") ?? "");
}

/** The commit that a git handoff asks to have merged, if it is a hash. */
export function commitOf(handoff: Handoff): string | undefined {
  const commit = header(handoff, "commit");
  return commit && isGitHandoff(handoff) && isCommitHash(commit) ? commit.toLowerCase() : undefined;
}

/** Only a clear yes counts: `false`, `no` or `pending` must never end a hold. */
function isYes(value: string | undefined): boolean {
  return value !== undefined && /^(true|yes)$/i.test(value);
}

export function isApproved(handoff: Handoff): boolean {
  return isYes(header(handoff, "approved"));
}

export function isNonForwarding(handoff: Handoff): boolean {
  return isYes(header(handoff, "non-forwarding"));
}

/** Each says when work that had been claimed went back to its queue. */
export const PUT_BACK_STAMPS = ["released_at", "rejected_at", "retried_at"] as const;

/** Its worker had finished with it once, and is to do it again. */
export function isRedone(handoff: Handoff): boolean {
  return (header(handoff, "rejected_at") ?? header(handoff, "retried_at")) !== undefined;
}

/** The dashboard's senders, such as `(New Task)`, are no roles. */
export function isDashboardSender(sender: string): boolean {
  return sender.startsWith("(") && sender.endsWith(")");
}

export function taskKeyOf(handoff: Handoff): string | undefined {
  return header(handoff, "task_id") ?? header(handoff, "task");
}

function parseJson(text: string | undefined): unknown {
  try {
    return text && JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function carriedKeysOf(handoff: Handoff): string[] {
  const keys = parseJson(header(handoff, "carries"));
  return Array.isArray(keys) ? keys.filter((key) => typeof key === "string") : [];
}

/** Its own task key, then those it carries. */
export function allTaskKeysOf(handoff: Handoff): string[] {
  const own = taskKeyOf(handoff);
  return own === undefined ? carriedKeysOf(handoff) : [own, ...carriedKeysOf(handoff)];
}

export function followedIdsOf(handoff: Handoff): string[] {
  return (header(handoff, "follows") ?? "").split(/\s*,\s*/).filter(Boolean);
}

export function rejectCommentOf(handoff: Handoff): string | undefined {
  const comment = parseJson(header(handoff, "reject_comment"));
  return typeof comment === "string" ? comment : header(handoff, "reject_comment");
}
