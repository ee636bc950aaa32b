// Work from the home is put in process, unseen, with what the commands need to know of its tasks. From there on it is
// like any other. Call with the queue locked.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { header, parseHandoff, withHeaders } from "../../protocol/handoff.ts";
import type { HeaderValues } from "../../protocol/headers.ts";
import { RULES, rewindTo } from "../../protocol/headers.ts";
import { instant, parseInstant } from "../../protocol/time.ts";
import { recordSteps } from "../../queue/tasks/steps.ts";
import { takenBackSteps } from "../../queue/tasks/taken-back.ts";
import type { CardChange } from "../../store/board.ts";
import { cardTextPath } from "../../store/board.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Claim, Link } from "../../store/links.ts";
import { endClaim, keysOf, workOfClaim } from "../../store/links.ts";
import { CANCELLATION, isUnseen, markPath, pruneMarks } from "../../store/mail/marks.ts";
import { withdrawalOf } from "../../store/mail/withdrawal.ts";
import type { Work } from "../../store/mail/work.ts";
import { readTasks } from "../../store/tasks.ts";
import type { ItemOf } from "../wire.ts";

type WorkItem = ItemOf<"work">;

/** The commands compare these with times of their own, so they must be on this machine's clock. */
function onOurClock(handoff: Handoff, homesNow: number): HeaderValues {
  const shift = Date.now() - homesNow;
  const times = RULES.flatMap(({ name, time }) => {
    const at = time && parseInstant(header(handoff, name));
    return at ? [[name, instant(Math.min(at, homesNow) + shift)]] : [];
  });
  return Object.fromEntries(times);
}

export function takeWork(project: Project, link: Link, worker: Worker, item: WorkItem): Step[] {
  const files = item.files.map(({ name, text }) => ({ name, handoff: parseHandoff(text) }));
  const name = item.batch ?? files[0]?.name ?? "";
  const known = link.claims.find(({ number }) => number === item.claim);
  const work = workOfClaim(worker, known);
  // This only updates work that has been completed here, and writing it would have that done twice.
  if (!work && item.edition !== link.received.seq) return [];
  const keys = keysOf(files, item);
  const claim: Claim = {
    ...{ worker: worker.name, number: item.claim, edition: item.edition, work: name },
    ...{
      files: work && known ? known.files : files.map((file) => file.name),
      keys,
      news: item.news,
    },
  };
  link.claims = [...link.claims.filter((other) => other.worker !== worker.name), claim];
  const ofTasks = taskSteps(project, link, item);
  if (work && known) return [...ofTasks, ...newsSteps(work, known, item, files)];

  const { mailbox } = worker;
  const path = mailbox.file("inbox/in_process", name);
  pruneMarks(mailbox);
  const writes = files.map(({ name: own, handoff }): Step => {
    const text = withHeaders(handoff, { ...onOurClock(handoff, item.at), ...rewindTo("new") });
    return { do: "write", path: item.batch ? `${path}/${own}` : path, text };
  });
  return [...ofTasks, { do: "write", path: markPath({ mailbox, path }, "unseen"), text: "" }, ...writes];
}

/** As `reject` and `cancel` mark work at home. */
function newsSteps(
  work: Work,
  known: Claim,
  { news, at }: WorkItem,
  files: { name: string; handoff: Handoff }[],
): Step[] {
  const isRejected = news.some((own) => own.startsWith("rejected") && !known.news.includes(own));
  const unseen = markPath(work, "unseen");
  if (!isRejected) return isUnseen(work) ? [] : [{ do: "write", path: unseen, text: CANCELLATION }];
  const stamps = files.map(({ name, handoff }): Step => {
    const set = { rejected_at: onOurClock(handoff, at).rejected_at, reject_comment: header(handoff, "reject_comment") };
    return { do: "stamp", paths: work.files.flatMap((file) => (file.name === name ? file.path : [])), set };
  });
  const stale = (["onward", "reminded"] as const).map((mark): Step => ({ do: "remove", path: markPath(work, mark) }));
  return [{ do: "write", path: unseen, text: "" }, ...stale, ...stamps];
}

/** The board here has the tasks that a worker holds, and those that one has just dropped and may yet send. */
function taskSteps({ root }: Project, link: Link, { records, cards }: WorkItem): Step[] {
  if (records.length + cards.length === 0) return [];
  const tasks = readTasks(root);
  const arriving = [...records, ...cards.map(({ card }) => card)];
  const [current, lately] = [link.claims, link.former].map((claims) => new Set(claims.flatMap(({ keys }) => keys)));
  const stays = ({ id, name }: { id: string; name: string }): boolean =>
    !arriving.some((other) => other.id !== id && other.name.toLowerCase() === name.toLowerCase()) &&
    Boolean(current?.has(id) || (lately?.has(id) && tasks.find(id)?.dropped));
  const isReplaced = ({ id }: { id: string }): boolean => arriving.some((other) => other.id === id);
  const forgotten = tasks.records.filter((task) => !stays(task) || isReplaced(task));
  const gone = tasks.cards?.filter((card) => !stays(card)) ?? [];
  const changes: CardChange[] = [
    ...gone.map(({ id }) => ({ drop: id })),
    ...cards.flatMap(({ card }) => [{ add: card }, { edit: card.id, set: card }]),
  ];
  const textStep = (name: string, text: string | undefined): Step[] => {
    const path = cardTextPath(root, name);
    return path ? [text === undefined ? { do: "remove", path } : { do: "write", path, text }] : [];
  };
  return [
    ...recordSteps([...forgotten.map(({ id }) => ({ forget: id })), ...records.map((put) => ({ put }))]),
    ...(changes.length > 0 ? [{ do: "cards" as const, changes }] : []),
    ...gone.flatMap(({ name }) => textStep(name, undefined)),
    ...cards.flatMap(({ card, text }) => textStep(card.name, text)),
  ];
}

/** The worktree is left as it is, as by `release`. Commits that have gone nowhere `areUnwanted`, and the next claim says so. */
export function dropWork({ workers }: Project, link: Link, number: number, areUnwanted: boolean = false): Step[] {
  const current = link.claims.find((own) => own.number === number);
  if (current) endClaim(link, current);
  const claim = link.former.find((own) => own.number === number);
  const worker = workers.find(({ name }) => name === claim?.worker);
  if (claim) claim.isTakenBack = true;
  if (!claim || !worker) return [];
  const path = worker.mailbox.file("inbox/in_process", claim.work);
  const work = workOfClaim(worker, claim);
  const noting = areUnwanted ? takenBackSteps({ mailbox: worker.mailbox, path }, claim.keys) : [];
  if (!work) return noting;
  return [
    ...noting,
    ...withdrawalOf(work.files).steps,
    ...(work.isBatch ? [{ do: "remove" as const, path: work.path }] : []),
  ];
}
