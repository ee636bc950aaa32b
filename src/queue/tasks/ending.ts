// What completing work does to its tasks.

import type { WorkerContext } from "../../project/context.ts";
import type { Project } from "../../project/project.ts";
import { followsTasks } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { isRootWorker } from "../../project/roles.ts";
import { commitOf } from "../../protocol/fields.ts";
import { originalName } from "../../protocol/names.ts";
import { courseOf } from "../../protocol/tasks/course.ts";
import type { Duty } from "../../protocol/tasks/duties.ts";
import { ofKind } from "../../protocol/tasks/duties.ts";
import { endsAt } from "../../protocol/tasks/state.ts";
import type { Stretch, Task } from "../../protocol/tasks/task.ts";
import { finishOf, legOf, withUnsent } from "../../protocol/tasks/task.ts";
import { isTaskMail } from "../../protocol/tasks/tasks.ts";
import { instant } from "../../protocol/time.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Mail } from "../../store/mail/mail.ts";
import type { Work } from "../../store/mail/work.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { inboundOf } from "../work/inbound-commits.ts";
import type { Inbound } from "../work/merge-commits.ts";
import { hasForwarded } from "../work/progress.ts";
import { assignmentOf, hasTask } from "./assignment.ts";
import { mergedAmong } from "./merged.ts";
import { laneSteps, recordSteps } from "./steps.ts";
import { locate } from "./whereabouts.ts";

export interface Drop {
  task: string;
  /** For finished work: what was not merged. */
  unmerged?: Inbound;
}

/** What only git can say. It is asked without the lock, and only once it is needed. */
export interface GitFacts {
  stint: Stretch | undefined;
  /** Whether each commit that was asked about is on the root's branch. */
  merged: Map<string, boolean>;
}

export type Ending = { drops: Drop[]; steps: Step[]; needs?: undefined } | { needs: string[] };

/** Call with the queue locked. */
export function planEnding(project: Project, worker: Worker, work: Work, git: GitFacts | undefined): Ending {
  const { pipeline } = project;
  const { role } = worker;
  const items = itemsOf(work);
  if (!items.some(hasTask)) return { drops: [], steps: [] };
  const { tasks, duties } = assignmentOf(project, worker, work, items);
  const isFollowed = followsTasks(project);
  const cancelled = ofKind(duties, "cancelled");
  const isFinished = ({ item, task }: Duty): boolean =>
    courseOf(item.handoff, pipeline) === "finished" && tasks.isDone(task);
  const finished = isFollowed && isRootWorker(worker) ? ofKind(duties, "merge", isFinished) : [];
  const open = ofKind(
    duties,
    "open",
    ({ task, item }) => isFollowed && !task.dropped && !tasks.isDone(task) && isTaskMail(item.handoff, task, tasks),
  );
  const elsewhere = locate(
    project,
    tasks,
    open.map(({ task }) => task),
    { except: work },
  );
  const left = open.filter(({ task }) => !elsewhere.has(task.id));
  // A task without a card may also go on under another name.
  const ended = left.filter(
    ({ task }) =>
      endsAt(role.name, tasks.cardOf(task), pipeline) || (!tasks.cardOf(task) && hasForwarded(project, worker, work)),
  );
  const abandoned = left.filter((duty) => !ended.includes(duty));

  const commitFor = ({ task, item }: Duty): string => finishOf(task)?.commit ?? commitOf(item.handoff) ?? "";
  const needs = finished.map(commitFor).filter((commit) => commit !== "");
  if (needs.some((commit) => !git?.merged.has(commit)) || (!git && abandoned.length + cancelled.length > 0))
    return { needs };

  const isMerged = (duty: Duty): boolean => git?.merged.get(commitFor(duty)) ?? true;
  const unmerged = finished.filter((duty) => !isMerged(duty));
  const stint = git?.stint;
  const dropped = { at: instant(Date.now()), role: role.name, work: nameOf(work.path) };
  const drop = ({ task, item }: Duty<Mail>): Task => {
    const leg = legOf(item.handoff, originalName(item.name, role.name), Date.now(), pipeline);
    return { ...withUnsent(task, stint), legs: task.legs.length > 0 ? task.legs : [leg], dropped };
  };
  const losses = [...abandoned, ...unmerged];
  const over = [...ended, ...finished.filter(isMerged)].filter(({ task }) => tasks.isRecorded(task));
  return {
    drops: [
      ...abandoned.map(({ name }) => ({ task: name })),
      ...unmerged.map(({ name, item }) => ({ task: name, unmerged: inboundOf([item])[0] })),
    ],
    steps: [
      ...recordSteps([
        ...over.map(({ task }) => ({ forget: task.id })),
        ...losses.map((duty) => ({ put: drop(duty) })),
        ...(stint ? cancelled.map(({ task }) => ({ put: withUnsent(task, stint) })) : []),
      ]),
      ...laneSteps(
        tasks,
        losses.map(({ task }) => task),
        role.name,
      ),
    ],
  };
}

export async function askGitForEnding(context: WorkerContext, commits: string[]): Promise<GitFacts> {
  const { project, worker } = context;
  const merged = await mergedAmong(context, commits);
  // Finished work has no commits of the master's own to remember.
  const [work] = commits.length > 0 ? [] : currentWork(worker);
  const items = itemsOf(work);
  const { duties } = assignmentOf(project, worker, work, items);
  const stint = work && (await import("./stint.ts")).stintOf(context, work, items, duties);
  return { stint, merged: new Map(commits.map((commit) => [commit, merged.has(commit)])) };
}
