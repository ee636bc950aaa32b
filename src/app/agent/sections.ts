// What agents read: upstream's tokens, one to a line, never coloured.

import { priorityOf, rejectCommentOf, typeOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Claimed, ClaimResult } from "../../queue/work/claim-work.ts";
import { acknowledge } from "../../queue/work/claim-work.ts";
import type { Completion } from "../../queue/work/complete-work.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { linesToText } from "../../text/lines.ts";
import type { Answer, Tell } from "../answer.ts";
import { optionalLine } from "../answer.ts";

function rejectionLines({ handoff }: Mail): string[] {
  if (!header(handoff, "rejected_at")) return [];
  return [
    "REJECTED: The operator sent your handoff back. Audit the work again, treat each comment as a finding, commit, and hand it off again.",
    ...(rejectCommentOf(handoff)?.split(/\r?\n/) ?? []).map((line) => `COMMENT: ${line}`),
  ];
}

function taskText(mail: Mail): string {
  const { handoff } = mail;
  const head = linesToText([
    `TASK: ${mail.path}`,
    `FROM: ${header(handoff, "from") ?? "unknown"}`,
    `TYPE: ${typeOf(handoff) ?? "unknown"}`,
    `PRIORITY: ${priorityOf(handoff)}`,
    ...optionalLine("TASK_NAME", header(handoff, "task")),
    ...optionalLine("TASK_ID", header(handoff, "task_id")),
    ...rejectionLines(mail),
    "PAYLOAD:",
  ]);
  return head + handoff.body + (handoff.body === "" || handoff.body.endsWith("\n") ? "" : "\n");
}

function workText({ work, items }: Claimed): string {
  const top = items[0]?.handoff;
  if (!work.isBatch || !top) return items.map(taskText).join("");
  const head = [
    `BATCH: ${work.path}`,
    `COUNT: ${items.length}`,
    ...optionalLine("TASK_NAME", header(top, "task")),
    `PRIORITY: ${priorityOf(top)}`,
  ];
  return linesToText(head) + items.map((item, index) => `\nBATCH_ITEM: ${index + 1}\n${taskText(item)}`).join("");
}

function mailJson({ path, handoff }: Mail): object {
  return {
    path,
    headers: Object.fromEntries(handoff.headers.map(({ name, value }) => [name, value])),
    body: handoff.body,
  };
}

/** A part of what an agent is told. `json` is merged into the one document. */
export type Section = Answer & { claimed?: Claimed };

export function claimSection({ claimed, notices }: ClaimResult): Section {
  if (!claimed) return { text: () => "NO_TASK\n", json: () => ({ status: "NO_TASK", items: [] }), notices };
  const { work, items, resumed } = claimed;
  const json = (): object => ({
    status: work.isBatch ? "BATCH" : "TASK",
    path: work.path,
    resumed,
    items: items.map(mailJson),
  });
  return { text: () => workText(claimed), json, notices, claimed };
}

export function completionSection({ files, batch }: Completion): Section {
  const lines = [...files.map((path) => `COMPLETED: ${path}`), ...optionalLine("COMPLETED_BATCH", batch)];
  return { text: () => lines, json: () => ({ completed: files, completed_batch: batch }) };
}

export function tokenSection(token: "MAIL_WAITING" | "NO_TASK", notices: string[]): Section {
  return { text: () => `${token}\n`, json: () => ({ status: token }), notices };
}

/** Tells the sections as one answer. Work among them becomes the agent's only after it has all been written. */
export async function tellAgent(tell: Tell, sections: Section[]): Promise<void> {
  await tell({
    text: () => sections.map((section) => linesToText(section.text())).join(""),
    json: () => Object.assign({}, ...sections.map((section) => section.json())),
    notices: sections.flatMap((section) => section.notices ?? []),
  });
  for (const { claimed } of sections) if (claimed) acknowledge(claimed);
}
