import type { Mailbox, Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import { REASON_EXTENSION, withoutPrefixes } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { moveDurably, writeDurably } from "../../system/fs/durable.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { readText } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import { freeArchivePath } from "./free-paths.ts";
import type { MailFile } from "./mail.ts";
import { mailIn } from "./mail.ts";

/** Moves a file to `failed/` or `set_aside/`. The reason is written first, so the file is never there without it. */
export function setAside(path: string, mailbox: Mailbox, folder: "failed" | "set_aside", reason: string): string {
  const target = freeArchivePath(mailbox.folder(folder), nameOf(path), REASON_EXTENSION.length);
  writeDurably(target + REASON_EXTENSION, `${oneLine(reason)}\n`);
  moveDurably(path, target);
  return target;
}

/** Beside the file; or in the outbox, where upstream leaves it. */
export function reasonPaths({ path, name, place }: MailFile<Pick<Place, "mailbox">>): string[] {
  return [path, place.mailbox.file("outbox", withoutPrefixes(name))].map((file) => file + REASON_EXTENSION);
}

export function reasonFor(file: MailFile<Pick<Place, "mailbox">>): string {
  const reasons = reasonPaths(file).map((path) => bestEffort(() => readText(path))?.trim());
  return reasons.find(Boolean) ?? "no reason was recorded";
}

export function failedFiles(project: Project): MailFile[] {
  return project.mailboxes.flatMap((mailbox) => mailIn(mailbox.place("failed")));
}
