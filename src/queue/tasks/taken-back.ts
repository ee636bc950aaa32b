// Work that is taken back from another machine is done again without the commits that it has there. Those would go along
// with that worker's next task, unless it reverts them.

import type { WorkerContext } from "../../project/context.ts";
import { ownCheckout } from "../../project/context.ts";
import { shortHash } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import type { Step } from "../../store/journal/steps.ts";
import { startOf } from "../../store/mail/marks.ts";
import type { Work } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import { bestEffort } from "../../system/failure.ts";
import { discard, writeDurably } from "../../system/fs/durable.ts";
import { readText } from "../../system/fs/read.ts";
import type { Claimed } from "../work/claim-work.ts";
import { inboundOf } from "../work/inbound-commits.ts";
import { commitsOf, unrevertedAmong } from "./commits.ts";

interface TakenBack {
  /** Its handoffs' ids, among others. */
  keys: string[];
  builtOn: string[];
  /** As they were found when the next work began. */
  commits?: string[];
}

export function takenBackSteps(work: Pick<Work, "mailbox" | "path">, keys: string[]): Step[] {
  const note: TakenBack = { keys, builtOn: startOf(work) };
  return note.builtOn.length > 0 ? [{ do: "write", path: work.mailbox.takenBack, text: JSON.stringify(note) }] : [];
}

/** For as long as the commits stand, unless the same work has come back. */
export function takenBackNotices(context: WorkerContext, { work, items }: Claimed): string[] {
  const path = work.mailbox.takenBack;
  const note: TakenBack | undefined = bestEffort(() => JSON.parse(readText(path) ?? ""));
  if (!note) return [];
  const checkout = ownCheckout(context);
  const isBack = items.some(({ handoff }) => note.keys.includes(header(handoff, "id") ?? ""));
  const builtOn = [...note.builtOn, ...inboundOf(items).map(({ commit }) => commit)];
  const commits = note.commits ?? commitsOf(checkout, [{ commit: "HEAD", builtOn }]);
  const unreverted = unrevertedAmong(checkout, readTasks(context.project.root), commits, ["HEAD"]);
  if (unreverted.length === 0 || isBack) {
    discard(path);
    return [];
  }
  if (!note.commits) writeDurably(path, JSON.stringify({ ...note, commits }));
  return [
    `Your earlier work was taken back, and given to another worker. So that it does not go along with this, first run: git revert --no-edit ${unreverted.map(shortHash).join(" ")}`,
  ];
}
