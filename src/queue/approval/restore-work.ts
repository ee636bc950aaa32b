import type { Role } from "../../project/roles.ts";
import { isPool, sharingName, workerThatSent } from "../../project/roles.ts";
import { RETRY_BODY } from "../../protocol/bodies.ts";
import { followedIdsOf, priorityOf, taskKeyOf } from "../../protocol/fields.ts";
import { composeHandoff, type Handoff, header } from "../../protocol/handoff.ts";
import { type OwnedBy, rewindTo } from "../../protocol/headers.ts";
import { cameOf, lineageOf } from "../../protocol/lineage.ts";
import { copyName, idInName, isSubmitId, retryName, withoutPrefixes } from "../../protocol/names.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Step } from "../../store/journal/steps.ts";
import { freeBatchPlace, freeInboxPath } from "../../store/mail/free-paths.ts";
import { copiesIn, queuePath } from "../../store/mail/inbox.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { readSoundMail } from "../../store/mail/mail.ts";
import { markPath } from "../../store/mail/marks.ts";
import { currentWork, itemsOf } from "../../store/mail/work.ts";
import { compareText } from "../../text/wording.ts";

function ledTo(rejected: Handoff, item: Mail): boolean {
  return cameOf(lineageOf(rejected), lineageOf(item.handoff));
}

/** Work that was completed, or released: all that `follows` names, or without that header the task's latest file. */
function formerWork(role: Role, rejected: Handoff): Mail[] {
  const followed = followedIdsOf(rejected);
  const mayMatch = (name: string): boolean =>
    followed.length === 0 || !idInName(name) || followed.some((id) => !isSubmitId(id) || id === idInName(name));
  const files = [...copiesIn(role, "inbox/completed", mayMatch), ...copiesIn(role, "inbox/new", mayMatch)];
  const wasClaimed = ({ place, handoff }: Mail): boolean =>
    place.state === "completed" || header(handoff, "released_at") !== undefined;
  const found = files.flatMap((file) =>
    readSoundMail([file]).filter((item) => wasClaimed(item) && ledTo(rejected, item)),
  );
  const finishedAt = (item: Mail): number => parseInstant(header(item.handoff, "completed_at")) ?? 0;
  found.sort((a, b) => finishedAt(b) - finishedAt(a) || compareText(a.name, b.name));
  return found.slice(0, followed.length || 1);
}

/**
 * Gives a rejected handoff's work back to its sender, marked unseen so that it is woken until it has read why. In a pool
 * it goes through the queue, from where another worker can take it if that one is away.
 */
export function planRestore(
  role: Role,
  rejected: Handoff,
  stamps: OwnedBy<"reject">,
): { steps: Step[]; paths: string[] } {
  const worker = workerThatSent(role, rejected);
  const { mailbox } = worker ?? role;
  const marking = (path: string): Step[] => [
    { do: "write", path: markPath({ mailbox, path }, "unseen"), text: "" },
    { do: "remove", path: markPath({ mailbox, path }, "onward") },
    { do: "remove", path: markPath({ mailbox, path }, "reminded") },
  ];
  const inProcess = worker ? currentWork(worker) : [];
  for (const work of inProcess) {
    const paths = itemsOf(work)
      .filter((item) => ledTo(rejected, item))
      .map(({ path }) => path);
    if (paths.length > 0) return { steps: [...marking(work.path), { do: "stamp", paths, set: stamps }], paths };
  }

  const items = formerWork(role, rejected);
  const isFree = worker !== undefined && !isPool(role) && inProcess.length === 0;
  const batch = isFree && (role.mode === "batch" || items.length > 1) ? freeBatchPlace(worker).folder : undefined;
  const placeFor = (name: string): string =>
    isFree
      ? freeInboxPath(batch ?? mailbox.folder("inbox/in_process"), name)
      : queuePath(role, name, worker?.name, true);
  // Another worker begins from a base of its own.
  const set = {
    ...rewindTo(isFree ? "in_process" : "new"),
    ...stamps,
    ...(worker ? {} : { task_base_commit: undefined }),
  };
  const steps: Extract<Step, { do: "move" | "write" }>[] = items.map(({ path, name }) => ({
    do: "move",
    path,
    to: placeFor(withoutPrefixes(name)),
    set,
  }));
  if (steps.length === 0) {
    const name = copyName(retryName(priorityOf(rejected), taskKeyOf(rejected) ?? "task"), sharingName(role));
    steps.push({ do: "write", path: placeFor(name), text: retryNote(role, rejected, stamps) });
  }
  const paths = steps.map((step) => (step.do === "move" ? step.to : step.path));
  const emptied = new Set(items.flatMap(({ place }) => (place.isBatch ? place.folder : [])));
  const tidying = [...emptied].map((path): Step => ({ do: "remove", path }));
  return { steps: [...(isFree ? marking(batch ?? paths[0] ?? "") : []), ...steps, ...tidying], paths };
}

/** Stands in for work that the sender never had as mail. */
function retryNote(role: Role, rejected: Handoff, stamps: OwnedBy<"reject">): string {
  const [task_id, task, task_base_commit] = (["task_id", "task", "task_base_commit"] as const).map((name) =>
    header(rejected, name),
  );
  const values = {
    from: "(Retry)",
    to: role.name,
    priority: priorityOf(rejected),
    carries: header(rejected, "carries"),
    type: "note",
    task_id,
    task,
    task_base_commit,
  };
  return composeHandoff({ ...values, ...stamps }, RETRY_BODY);
}
