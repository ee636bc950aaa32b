import type { Mailbox } from "../../project/mailbox.ts";
import { innerPlace } from "../../project/mailbox.ts";
import type { Worker } from "../../project/roles.ts";
import { header } from "../../protocol/handoff.ts";
import { isHandoffName } from "../../protocol/names.ts";
import { isFolder, listNames } from "../../system/fs/read.ts";
import { belongsTo } from "./inbox.ts";
import type { Mail, MailFile } from "./mail.ts";
import { fileIn, mailIn, readSoundMail } from "./mail.ts";

/** One claim's worth of mail in `in_process/`: a file, or a batch folder. */
export interface Work {
  path: string;
  mailbox: Mailbox;
  isBatch: boolean;
  /** In name order. */
  files: MailFile[];
}

/** The work of which these files, all in one place in process, are part. */
export function workOf([first, ...rest]: [MailFile, ...MailFile[]]): Work {
  const { folder, mailbox, isBatch } = first.place;
  return { path: isBatch ? folder : first.path, mailbox, isBatch, files: [first, ...rest] };
}

/** Single files first, then batches, empty ones included. More than one with files is an ambiguous state. */
export function workInProcess({ mailbox, role }: Worker): Work[] {
  const place = mailbox.place("inbox/in_process");
  const work: Work[] = [];
  for (const name of listNames(place.folder).sort()) {
    const batch = innerPlace(place, name);
    if (isHandoffName(name)) work.push(workOf([fileIn(place, name)]));
    else if (batch && isFolder(batch.folder))
      work.push({ path: batch.folder, mailbox, isBatch: true, files: mailIn(batch) });
  }
  const owned = work.filter(({ files: [first] }) => first === undefined || belongsTo(role, first));
  return owned.sort((a, b) => Number(a.isBatch) - Number(b.isBatch));
}

export function currentWork(worker: Worker): Work[] {
  return workInProcess(worker).filter((work) => work.files.length > 0);
}

export function itemsOf(work: Work | undefined): Mail[] {
  return readSoundMail(work?.files ?? []);
}

/** As the `follows` header has them. */
export function idsOf(items: Mail[]): string | undefined {
  return items.flatMap(({ handoff }) => header(handoff, "id") ?? []).join(",") || undefined;
}

export function describeAmbiguity(all: Work[]): string {
  const batches = all.filter((work) => work.isBatch).length;
  if (batches === 0) return "multiple tasks are in process.";
  return batches === all.length ? "multiple batches are in process." : "both task and batch work are in process.";
}
