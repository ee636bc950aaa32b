import type { CallerContext } from "../../project/context.ts";
import { commandLine } from "../../protocol/tasks/next-steps.ts";
import type { Drop } from "../../queue/tasks/ending.ts";
import type { Claimed, ClaimResult } from "../../queue/work/claim-work.ts";
import { acknowledge } from "../../queue/work/claim-work.ts";
import type { Completion } from "../../queue/work/complete-work.ts";
import { exists } from "../../system/fs/read.ts";
import { linesToText } from "../../text/lines.ts";
import { firstFew, quoted } from "../../text/wording.ts";
import type { Answer, Tell } from "../answer.ts";
import { optionalLine } from "../answer.ts";
import { briefingFor } from "./briefing.ts";
import { workJson, workText } from "./work-text.ts";

/** A part of what an agent is told. `json` is merged into the one document. */
export type Section = Answer & { claimed?: Claimed };

export async function claimSection(context: CallerContext, { claimed, notices }: ClaimResult): Promise<Section> {
  if (!claimed) return { text: () => "NO_TASK\n", json: () => ({ status: "NO_TASK", items: [] }), notices };
  const briefing = await briefingFor(context, claimed);
  if (context.project.placement.joined && exists(claimed.work.mailbox.takenBack))
    notices.push(...(await import("../../queue/tasks/taken-back.ts")).takenBackNotices(context, claimed));
  return { text: () => workText(claimed, briefing), json: () => workJson(claimed, briefing), notices, claimed };
}

function dropNotices({ project, worker, identity }: CallerContext, drops: Drop[]): string[] {
  const unsent = drops.flatMap(({ task, unmerged }) => (unmerged ? [] : task));
  const sending = ["submit", "--to", project.pipeline.next(worker.role).name, "--task", unsent[0] ?? ""];
  const merges = drops.flatMap(({ task, unmerged }) =>
    unmerged
      ? `DROPPED: You completed ${quoted(task)} without merging it. Run: ${commandLine(["merge", unmerged.sender, unmerged.commit], identity)}`
      : [],
  );
  if (unsent.length === 0) return merges;
  return [
    ...merges,
    `DROPPED: You completed ${firstFew(unsent.map(quoted), 5)} without handing it on, so nobody has it. If your part is committed, run this before any other work: ${commandLine(sending, identity)}`,
  ];
}

export function completionSection(context: CallerContext, { files, batch, drops = [] }: Completion): Section {
  const lines = [...files.map((path) => `COMPLETED: ${path}`), ...optionalLine("COMPLETED_BATCH", batch)];
  const dropped = drops.length > 0 ? drops.map(({ task }) => task) : undefined;
  const json = (): object => ({ completed: files, completed_batch: batch, dropped });
  return { text: () => lines, json, notices: dropNotices(context, drops) };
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
