// What agents read of their work: tokens, one to a line, never coloured.

import { hasGeneratedBody } from "../../protocol/bodies.ts";
import { priorityOf, rejectCommentOf, typeOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import { cancellationLines } from "../../protocol/tasks/cancelled.ts";
import { commentLines, withTokensIndented } from "../../protocol/tokens.ts";
import type { Claimed } from "../../queue/work/claim-work.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { linesToText, withFinalNewline } from "../../text/lines.ts";
import { optionalLine } from "../answer.ts";
import type { Briefing } from "./briefing.ts";

/** Why this item is here again. */
function historyLines(mail: Mail, { live, returned }: Briefing): string[] {
  if (!live.includes(mail)) return [];
  const { handoff } = mail;
  const [rejectedAt = "", retriedAt = ""] = [header(handoff, "rejected_at"), header(handoff, "retried_at")];
  const lines: string[] = [];
  if (returned.includes(mail))
    lines.push(
      `RETURNED: ${header(handoff, "from")} has sent this back, so it is not finished work. Mend it${header(handoff, "message") ? " as the payload says" : ""}, commit, and hand it on.`,
    );
  if (retriedAt > rejectedAt)
    lines.push(
      "RETRIED: This was completed before its last steps were taken. Do what is missing, and every step this time.",
    );
  else if (rejectedAt)
    lines.push(
      "REJECTED: The operator sent your handoff back. Audit the work again, treat each comment as a finding, commit, and hand it off again.",
      ...commentLines(rejectCommentOf(handoff)),
    );
  return lines;
}

/** Once for the whole work. */
function briefingLines({ steps, cards, cancellations, finished }: Briefing): string[] {
  return [
    ...cards.flatMap(({ name, text }) => [`CARD: ${name}`, withTokensIndented(text)]),
    ...cancellations.flatMap(cancellationLines),
    ...(finished.length > 0
      ? ["MERGE_ONLY: This is only to be merged. Add no work of your own, and hand nothing on."]
      : []),
    ...(steps?.before.map((command) => `FIRST: ${command}`) ?? []),
    ...(steps?.after.map((command) => `THEN: ${command}`) ?? []),
  ];
}

/** Upstream's agents get every body that upstream could have sent as it is. */
function payloadOf({ handoff }: Mail, { steps }: Briefing): string {
  const isVerbatim = !steps && (hasGeneratedBody(handoff) || !header(handoff, "message"));
  return withFinalNewline(isVerbatim ? handoff.body : withTokensIndented(handoff.body, header(handoff, "commit")));
}

const taskNameOf = (mail: Mail, { renamed }: Briefing): string | undefined =>
  renamed.get(mail)?.name ?? header(mail.handoff, "task");

function taskText(mail: Mail, briefing: Briefing, closing: string[]): string {
  const { handoff } = mail;
  const id = header(handoff, "task_id");
  const head = linesToText([
    `TASK: ${mail.path}`,
    `FROM: ${header(handoff, "from") ?? "unknown"}`,
    `TYPE: ${typeOf(handoff) ?? "unknown"}`,
    `PRIORITY: ${priorityOf(handoff)}`,
    ...optionalLine("TASK_NAME", taskNameOf(mail, briefing)),
    ...optionalLine("TASK_ID", id && (briefing.renamed.get(mail)?.key ?? id)),
    ...historyLines(mail, briefing),
    ...closing,
    "PAYLOAD:",
  ]);
  return head + payloadOf(mail, briefing);
}

export function workText({ work, items }: Claimed, briefing: Briefing): string {
  const [top] = items;
  if (!work.isBatch || !top) return items.map((item) => taskText(item, briefing, briefingLines(briefing))).join("");
  const head = [
    `BATCH: ${work.path}`,
    `COUNT: ${items.length}`,
    ...optionalLine("TASK_NAME", briefing.top ?? header(top.handoff, "task")),
    `PRIORITY: ${priorityOf(top.handoff)}`,
    ...briefingLines(briefing),
  ];
  const parts = items.map((item, index) => `\nBATCH_ITEM: ${index + 1}\n${taskText(item, briefing, [])}`);
  return linesToText(head) + parts.join("");
}

export function workJson(
  { work, items, resumed }: Claimed,
  { steps, cards, cancellations, returned }: Briefing,
): object {
  const itemJson = (mail: Mail): object => ({
    path: mail.path,
    headers: Object.fromEntries(mail.handoff.headers.map(({ name, value }) => [name, value])),
    body: mail.handoff.body,
    returned: trueOrAbsent(returned.includes(mail)),
  });
  return {
    status: work.isBatch ? "BATCH" : "TASK",
    path: work.path,
    resumed,
    items: items.map(itemJson),
    first_commands: steps?.before,
    then_commands: steps?.after,
    cards: cards.length > 0 ? cards : undefined,
    cancelled:
      cancellations.length > 0
        ? cancellations.map(({ task, message, revert }) => ({ task, message, revert }))
        : undefined,
  };
}
