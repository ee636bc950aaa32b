// What agents read: upstream's tokens, one to a line, never coloured.

import type { Role } from "../project/project.ts";
import { priorityOf, rejectCommentOf, typeOf } from "../protocol/fields.ts";
import type { ReceiveMode } from "../protocol/formats/roles-tsv.ts";
import { header } from "../protocol/handoff.ts";
import { acknowledge, type Claimed, type ClaimResult } from "../queue/work/claim-work.ts";
import type { Completion } from "../queue/work/complete-work.ts";
import type { Mail } from "../store/mail/mail.ts";
import { type Flag, usageError } from "./command.ts";
import { linesToText, type Reply, reply } from "./reply.ts";

export const MODE_FLAGS = {
  task: { type: "boolean", description: "One handoff, whatever the role's mode" },
  batch: { type: "boolean", description: "A batch, whatever the role's mode" },
} as const satisfies Record<string, Flag>;

export function forcedMode(flags: { task?: boolean; batch?: boolean }): ReceiveMode | undefined {
  if (flags.task && flags.batch) throw usageError("Give --task or --batch, not both.");
  return flags.task ? "task" : flags.batch ? "batch" : undefined;
}

const optional = (token: string, value: string | undefined): string[] =>
  value === undefined ? [] : [`${token}: ${value}`];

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
    ...optional("TASK_NAME", header(handoff, "task")),
    ...optional("TASK_ID", header(handoff, "task_id")),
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
    ...optional("TASK_NAME", header(top, "task")),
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
export type Section = Pick<Reply, "json" | "notices"> & { text: () => string; claimed?: Claimed };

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
  const lines = [...files.map((path) => `COMPLETED: ${path}`), ...optional("COMPLETED_BATCH", batch)];
  return { text: () => linesToText(lines), json: () => ({ completed: files, completed_batch: batch }) };
}

export function tokenSection(token: "MAIL_WAITING" | "NO_TASK", notices: string[]): Section {
  return { text: () => `${token}\n`, json: () => ({ status: token }), notices };
}

/** Prints the sections. Work among them becomes the agent's only after it has all been written. */
export function tellAgent(flags: { json?: boolean }, role: Role, sections: Section[]): void {
  reply(flags, {
    text: () => sections.map((section) => section.text()).join(""),
    json: () => Object.assign({}, ...sections.map((section) => section.json())),
    notices: sections.flatMap((section) => section.notices ?? []),
  });
  for (const { claimed } of sections) if (claimed) acknowledge(role, claimed);
}
