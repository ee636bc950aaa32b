import type { Mailbox } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { REASON_EXTENSION, withoutPrefixes } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { moveDurably, writeDurably } from "../../system/fs/durable.ts";
import { readText } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import { freeArchivePath, handoffsIn, nameOf } from "./mail.ts";

/** Moves a file to `failed/` or `set_aside/`. The reason is written first, so the file is never there without it. */
export function setAside(path: string, mailbox: Mailbox, folder: "failed" | "set_aside", reason: string): string {
  const target = freeArchivePath(mailbox.folder(folder), nameOf(path), REASON_EXTENSION.length);
  writeDurably(target + REASON_EXTENSION, `${oneLine(reason)}\n`);
  moveDurably(path, target);
  return target;
}

/** Beside the file; or in the outbox, where upstream leaves it. */
export function reasonPaths(path: string, mailbox: Mailbox): string[] {
  return [path, mailbox.file("outbox", withoutPrefixes(nameOf(path)))].map((file) => file + REASON_EXTENSION);
}

export function reasonFor(path: string, mailbox: Mailbox): string {
  const reasons = reasonPaths(path, mailbox).map((file) => bestEffort(() => readText(file))?.trim());
  return reasons.find(Boolean) ?? "no reason was recorded";
}

export interface FailedFile {
  path: string;
  mailbox: Mailbox;
}

export function failedFiles(project: Project): FailedFile[] {
  return project.mailboxes.flatMap((mailbox) =>
    handoffsIn(mailbox.folder("failed")).map((path) => ({ path, mailbox })),
  );
}
