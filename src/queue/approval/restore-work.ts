import { type Role, sharingName } from "../../project/project.ts";
import { RETRY_BODY } from "../../protocol/bodies.ts";
import { DEFAULT_PRIORITY, followedIdsOf, taskKeyOf } from "../../protocol/fields.ts";
import { composeHandoff, type Handoff, header } from "../../protocol/handoff.ts";
import { type OwnedBy, rewindTo } from "../../protocol/headers.ts";
import { copyName, frontName, idInName, isSubmitId, retryName, withoutPrefixes } from "../../protocol/names.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Step } from "../../store/journal/steps.ts";
import { belongsTo, currentWork, itemsOf } from "../../store/mail/inbox.ts";
import { folderOf, freeInboxPath, handoffsUnder, type Mail, readSoundMail } from "../../store/mail/mail.ts";
import { markPath } from "../../store/mail/marks.ts";
import { compareText } from "../../text/wording.ts";
import { freeBatchPath } from "../work/take-mail.ts";

/** Whether `item` is work that `rejected` was the result of. */
function ledTo(rejected: Handoff, item: Mail): boolean {
  const followed = followedIdsOf(rejected);
  if (followed.length > 0) return followed.includes(header(item.handoff, "id") ?? "");
  const namesOf = (handoff: Handoff): string[] =>
    [header(handoff, "task_id") ?? [], header(handoff, "task") ?? []].flat();
  return namesOf(item.handoff).some((name) => namesOf(rejected).includes(name));
}

/** Work that was completed, or released: all that `follows` names, or without that header the task's latest file. */
function formerWork(role: Role, rejected: Handoff): Mail[] {
  const followed = followedIdsOf(rejected);
  const mayMatch = (name: string): boolean =>
    followed.length === 0 || !idInName(name) || followed.some((id) => !isSubmitId(id) || id === idInName(name));
  const paths = (["inbox/completed", "inbox/new"] as const)
    .flatMap((name) => handoffsUnder(role.mailbox.folder(name), mayMatch))
    .filter((path) => belongsTo(role, path));
  const wasClaimed = ({ path, handoff }: Mail): boolean =>
    !path.includes("/inbox/new/") || header(handoff, "released_at") !== undefined;
  const found = paths.flatMap((path) =>
    readSoundMail([path]).filter((item) => wasClaimed(item) && ledTo(rejected, item)),
  );
  const finishedAt = (item: Mail): number => parseInstant(header(item.handoff, "completed_at")) ?? 0;
  found.sort((a, b) => finishedAt(b) - finishedAt(a) || compareText(a.name, b.name));
  return found.slice(0, followed.length || 1);
}

/** Gives a rejected handoff's work back to its sender, marked unseen so that the role is woken until it has read why. */
export function planRestore(
  role: Role,
  rejected: Handoff,
  stamps: OwnedBy<"reject">,
): { steps: Step[]; paths: string[] } {
  const marking = (workPath: string): Step[] => [
    { do: "write", path: markPath(role, workPath, "unseen"), text: "" },
    { do: "remove", path: markPath(role, workPath, "onward") },
  ];
  const inProcess = currentWork(role);
  for (const work of inProcess) {
    const paths = itemsOf(work)
      .filter((item) => ledTo(rejected, item))
      .map(({ path }) => path);
    if (paths.length > 0) return { steps: [...marking(work.path), { do: "stamp", paths, set: stamps }], paths };
  }

  const items = formerWork(role, rejected);
  const isFree = inProcess.length === 0;
  const batch = isFree && (role.mode === "batch" || items.length > 1) ? freeBatchPath(role) : undefined;
  const placeFor = (name: string): string =>
    isFree
      ? freeInboxPath(batch ?? role.mailbox.folder("inbox/in_process"), name)
      : freeInboxPath(role.mailbox.folder("inbox/new"), frontName(name, sharingName(role)));
  const set = { ...rewindTo(isFree ? "in_process" : "new"), ...stamps };
  const steps: Extract<Step, { do: "move" | "write" }>[] = items.map(({ path, name }) => ({
    do: "move",
    path,
    to: placeFor(withoutPrefixes(name)),
    set,
  }));
  if (steps.length === 0) {
    const name = copyName(retryName(taskKeyOf(rejected) ?? "task"), sharingName(role));
    steps.push({ do: "write", path: placeFor(name), text: retryNote(role, rejected, stamps) });
  }
  const paths = steps.map((step) => (step.do === "move" ? step.to : step.path));
  const emptied = new Set(items.map(({ path }) => folderOf(path)).filter((folder) => /\/batch_[^/]*$/.test(folder)));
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
    priority: DEFAULT_PRIORITY,
    type: "note",
    task_id,
    task,
    task_base_commit,
  };
  return composeHandoff({ ...values, ...stamps }, RETRY_BODY);
}
