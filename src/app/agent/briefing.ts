// What `claim` tells an agent beyond its mail.

import type { CallerContext } from "../../project/context.ts";
import { speaksUpstream } from "../../project/context.ts";
import { followsTasks } from "../../project/project.ts";
import { isNonForwarding } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Cancellation } from "../../protocol/tasks/cancelled.ts";
import { courseOf, isOnlyToMerge, isStatedReturn } from "../../protocol/tasks/course.ts";
import type { Duty } from "../../protocol/tasks/duties.ts";
import { colleaguesAttempts, ofKind, uncancelled } from "../../protocol/tasks/duties.ts";
import type { NextSteps } from "../../protocol/tasks/next-steps.ts";
import { nextSteps } from "../../protocol/tasks/next-steps.ts";
import { finishOf } from "../../protocol/tasks/task.ts";
import type { Claimed } from "../../queue/work/claim-work.ts";
import { inboundOf } from "../../queue/work/inbound-commits.ts";
import { readCardText } from "../../store/board.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { bestEffort } from "../../system/failure.ts";
import { tidied } from "../../text/lines.ts";

export interface Briefing {
  /** Absent for an agent that has upstream's prompts, which say what to do. */
  steps?: NextSteps;
  /** The task under whose name the work goes on. */
  top?: string;
  /** The text of each task's card, where the mail does not have it. */
  cards: { name: string; text: string }[];
  cancellations: Cancellation[];
  /** The items that are not wholly cancelled. */
  live: Mail[];
  /** The items that come back to be mended, and those that are only to be merged. */
  returned: Mail[];
  finished: Mail[];
  /** For an item whose own task has gone, the one that is left of it. */
  renamed: Map<Mail, Duty>;
}

export async function briefingFor(context: CallerContext, { work, items, assignment }: Claimed): Promise<Briefing> {
  const { project, worker, identity } = context;
  const { root, pipeline, profile } = project;
  const { duties = [], tasks } = assignment ?? {};
  const isUpstream = speaksUpstream(context);
  // Where `submit` checks the board, it takes nothing for a task that is done.
  const isRefused = ({ task }: Duty): boolean =>
    profile.send.tracksTasks &&
    (task.legs.length === 0 || finishOf(task) !== undefined) &&
    tasks?.isDone(task) === true;
  const open = ofKind(duties, "open", (duty) => !isRefused(duty));
  const cancelled = ofKind(duties, "cancelled").map(({ task }) => task);
  const live = uncancelled(items, duties);

  const cards = (isUpstream ? [] : open).flatMap(({ task: { name }, item }) => {
    const text = tidied(bestEffort(() => readCardText(root, name)) ?? "");
    return text && text !== tidied(item.handoff.body) ? { name, text } : [];
  });
  const renamed = new Map<Mail, Duty>();
  for (const [item, own] of Map.groupBy(duties, (duty) => duty.item)) {
    const left = own.find(({ kind }) => kind === "open");
    if (left && left !== own[0]) renamed.set(item, left);
  }
  // Upstream's older prompts have the last role send finished work backwards, so there only `return` asks for mending.
  const isReturned = ({ handoff }: Mail): boolean =>
    courseOf(handoff, pipeline) === "return" &&
    !isNonForwarding(handoff) &&
    (!isUpstream || (isStatedReturn(handoff) && (followsTasks(project) || header(handoff, "message") !== undefined)));
  const situation = {
    attempts: colleaguesAttempts(open, worker.name),
    profile,
    inbound: inboundOf(live),
    task: open[0]?.name,
    next: pipeline.next(worker.role).name,
    identity,
  };
  return {
    steps: isUpstream ? undefined : nextSteps(situation),
    top: open[0]?.name,
    cards,
    cancellations:
      assignment && cancelled.length > 0
        ? await (await import("../../queue/tasks/cancellation.ts")).cancellationsFor(
            context,
            work,
            items,
            assignment,
            cancelled,
          )
        : [],
    live,
    returned: live.filter(isReturned),
    finished: isUpstream ? [] : live.filter(({ handoff }) => isOnlyToMerge(handoff, pipeline)),
    renamed,
  };
}
