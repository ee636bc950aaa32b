import type { Mailbox, Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import { REASON_EXTENSION, withoutPrefixes } from "../../protocol/names.ts";
import { bestEffort } from "../../system/failure.ts";
import { moveDurably, writeDurably } from "../../system/fs/durable.ts";
import { nameOf } from "../../system/fs/paths.ts";
import { readText } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import type { Step } from "../journal/steps.ts";
import { freeOriginalPath } from "./free-paths.ts";
import type { MailFile } from "./mail.ts";
import { mailIn } from "./mail.ts";

/** A free path in `failed/` or `set_aside/`, and the step that writes the reason beside it. That step goes first. */
export function withReason(
  folder: string,
  name: string,
  reason: string,
): { path: string; explaining: Extract<Step, { do: "write" }> } {
  const path = freeOriginalPath(folder, name, REASON_EXTENSION.length);
  return { path, explaining: { do: "write", path: path + REASON_EXTENSION, text: `${oneLine(reason)}\n` } };
}

export function failing({ path, name, place }: MailFile, reason: string): Step[] {
  const { path: to, explaining } = withReason(place.mailbox.folder("failed"), name, reason);
  return [explaining, { do: "move", path, to }];
}

/** Moves a file to `failed/` or `set_aside/`, where it is never without its reason. */
export function setAside(path: string, mailbox: Mailbox, folder: "failed" | "set_aside", reason: string): string {
  const { path: target, explaining } = withReason(mailbox.folder(folder), nameOf(path), reason);
  writeDurably(explaining.path, explaining.text);
  moveDurably(path, target);
  return target;
}

export const failureRemedy = (handle: string): string =>
  `Put the cause right, then: swarmforge retry ${handle}\nOr drop it: swarmforge withdraw ${handle}`;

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
