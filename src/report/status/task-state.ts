// Where each task is, and the stalls that lie with a task rather than with its mail.

import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { isRootWorker } from "../../project/roles.ts";
import { shortHash } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import type { Standing } from "../../protocol/tasks/state.ts";
import { whyNeverDone } from "../../protocol/tasks/state.ts";
import { finishOf, unreadyStretchesOf } from "../../protocol/tasks/task.ts";
import type { Tasks } from "../../protocol/tasks/tasks.ts";
import { mergedAmong } from "../../queue/tasks/merged.ts";
import { readStandings } from "../../queue/tasks/standings.ts";
import { isMailboxLost } from "../../store/shield.ts";
import { errorMessage } from "../../system/failure.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { compareText, firstFew, operands } from "../../text/wording.ts";
import type { LiveState } from "./live-state.ts";
import type { Stall } from "./stall.ts";

export interface TaskReport {
  standings: Standing[];
  stalls: Stall[];
}

function droppedStall({ root, roles }: Project, { task, role = "" }: Standing): Stall {
  const [name, finish] = [operands([task.name]), finishOf(task)];
  const path = statePath(root, "records");
  const message = finish
    ? `${task.name} was finished, but ${role} has not merged it, and has no mail left for it.`
    : task.dropped
      ? `${task.name} was dropped: ${role} completed it and handed it to nobody.`
      : `${task.name} was dropped: it is with ${role}, which has no mail left for it.`;
  const giving = findNamed(roles, role) ? `swarmforge retry ${name}` : `swarmforge board move ${name} ROLE`;
  return {
    code: "task-dropped",
    role,
    task: task.name,
    path,
    message,
    fix: `${giving}\nOr: swarmforge cancel ${name}`,
  };
}

function blockedStalls({ root }: Project, standings: Standing[]): Stall[] {
  const waiters = standings.filter(({ task }) => task.waits);
  const byId = new Map(waiters.length > 0 ? standings.map((standing) => [standing.task.id, standing]) : []);
  return waiters.flatMap(({ task }) => {
    const id = task.waits?.after.find((other) => whyNeverDone(byId.get(other)));
    if (id === undefined) return [];
    const name = operands([task.name]);
    return {
      code: "task-blocked",
      task: task.name,
      path: statePath(root, "records"),
      message: `${task.name} waits for ${byId.get(id)?.task.name ?? "a task"}, which ${whyNeverDone(byId.get(id))}.`,
      fix: `To send it anyway: swarmforge retry ${name}\nOr: swarmforge cancel ${name}`,
    };
  });
}

/** Each costs a few runs of git, and stays on the board until it is pruned. */
const CANCELLED_LOOKED_AT = 3;

/** Tasks that were sent back or cancelled, and whose commits have reached the root inside a later task's. */
async function rideAlongs(context: Context, tasks: Tasks, standings: Standing[]): Promise<Stall[]> {
  const { root, workers } = context.project;
  const unready = standings.flatMap(({ task, state }) => {
    const stretches =
      state === "done" || task.legs.length < 2 ? [] : unreadyStretchesOf(task, workers.filter(isRootWorker));
    return stretches.length > 0 ? { task, stretches } : [];
  });
  const cancelled = unready
    .filter(({ task }) => task.cancelled)
    .sort((a, b) => compareText(a.task.cancelled?.at ?? "", b.task.cancelled?.at ?? ""));
  const suspects = [...unready.filter(({ task }) => !task.cancelled), ...cancelled.slice(-CANCELLED_LOOKED_AT)];
  if (suspects.length === 0 || !gitFolderOf(root)) return [];
  const merged = await mergedAmong(
    context,
    suspects.flatMap(({ stretches }) => stretches.map(({ commit }) => commit)),
  );
  const { commitsOf, unrevertedAmong } = await import("../../queue/tasks/commits.ts");
  const checkout = rootCheckout(context);
  return suspects.flatMap(({ task, stretches }) => {
    const onRoot = commitsOf(
      checkout,
      stretches.filter(({ commit }) => merged.has(commit)),
    );
    const commits = unrevertedAmong(checkout, tasks, onRoot, ["HEAD"]).map(shortHash);
    if (commits.length === 0) return [];
    return {
      code: "task-rode-along",
      task: task.name,
      path: statePath(root, "records"),
      message: `${task.name} was ${task.cancelled ? "cancelled" : "sent back"}, but its commits have reached the root with a later task: ${firstFew(commits, 3)}.`,
      fix: task.cancelled
        ? `In the root: git revert --no-edit ${commits.join(" ")}`
        : "Nothing, if the root can wait for its mended form.",
      idle: true,
    };
  });
}

/** Without `withRideAlongs`, git is run only while finished work waits to be merged. */
export async function readTaskReport(context: Context, live: LiveState, withRideAlongs: boolean): Promise<TaskReport> {
  const { project } = context;
  const waiting = (role: Role): string[] => live.queues.get(role) ?? [];
  let standings: Standing[] = [];
  try {
    const { tasks, standings: found } = await readStandings(context, { waiting, offers: live.queued });
    // Of its tasks a machine that has joined knows only which are in hand.
    if (project.placement.joined) return { standings: found.filter(({ state }) => state === "working"), stalls: [] };
    standings = found;
    // A task whose mailbox was deleted is reported as `mailbox-lost`, whose repair brings its mail back.
    const isLost = ({ role }: Standing): boolean =>
      findNamed(project.roles, role)?.workers.some((worker) => isMailboxLost(project, worker)) ?? false;
    const dropped = standings.filter((standing) => standing.state === "dropped" && !isLost(standing));
    const stalls = [
      ...dropped.map((standing) => droppedStall(project, standing)),
      ...blockedStalls(project, standings),
      ...(withRideAlongs ? await rideAlongs(context, tasks, standings) : []),
    ];
    return { standings, stalls };
  } catch (error) {
    const message = `The tasks cannot be placed: ${errorMessage(error)}`;
    const stall: Stall = {
      code: "unreadable",
      path: statePath(project.root, "board"),
      message,
      fix: "Put that right.",
    };
    return { standings, stalls: live.unreadable.size > 0 ? [] : [stall] };
  }
}
