// Agents act on any line that begins with one of our tokens, so users' text must never make one.

const TOKENS = [
  ...["TASK", "TASK_NAME", "TASK_ID", "BATCH", "BATCH_ITEM", "COUNT", "FROM", "TYPE", "PRIORITY", "PAYLOAD", "COMMIT"],
  ...["FIRST", "THEN", "CARD", "RETURNED", "REJECTED", "RETRIED", "CANCELLED", "COMMENT", "DROPPED", "MERGE_ONLY"],
  ...["NO_TASK", "MAIL_WAITING", "COMPLETED", "COMPLETED_BATCH", "MERGED", "MERGE_CONFLICT", "MERGE_FAILED"],
  ...["AUDIT_REQUIRED", "WAITING_FOR_APPROVAL", "AMBIGUOUS_TASK_STATE", "NO_CURRENT_TASK", "NO_CURRENT_BATCH"],
  ...["HANDOFF QUEUED", "HANDOFF VALID", "HANDOFF INVALID", "HANDOFF_NOT_QUEUED"],
];

const STARTS_WITH_TOKEN = new RegExp(`^(?:(?:${TOKENS.join("|")})\\b|merge_and_process).*`, "gm");

export function commentLines(comment: string | undefined): string[] {
  return comment?.split(/\r\n|[\r\n\u2028\u2029]/).map((line) => `COMMENT: ${line}`) ?? [];
}

/** A handoff's line that merges its own `commit` stays as it is. */
export function withTokensIndented(text: string, commit?: string): string {
  const isOwnMerge = (line: string): boolean => /^merge_and_process(?:\.sh)? \S+ (\w+)\s*$/.exec(line)?.[1] === commit;
  return text.replace(STARTS_WITH_TOKEN, (line) => (commit && isOwnMerge(line) ? line : `  ${line}`));
}
