// A line for each handoff in the archive, by which the daemon knows one that is offered again.

import { statePath } from "../project/layout.ts";
import { comparableBody, header } from "../protocol/handoff.ts";
import { withoutPrefixes } from "../protocol/names.ts";
import { sha256 } from "../system/digest.ts";
import { writeDurably } from "../system/fs/durable.ts";
import { MIB, readText } from "../system/fs/read.ts";
import { linesToText } from "../text/lines.ts";
import type { Mail } from "./mail/mail.ts";

export function readArchiveIndex(root: string): string {
  return readText(statePath(root, "archiveIndex"), 256 * MIB) ?? "";
}

export function addToArchiveIndex(root: string, digests: string[]): void {
  if (digests.length > 0) writeDurably(statePath(root, "archiveIndex"), readArchiveIndex(root) + linesToText(digests));
}

/** It is stored, so it must not change when the table of headers grows. Without an id, each file name is its own. */
export function digestOf({ name, handoff }: Pick<Mail, "name" | "handoff">): string {
  const fields = (["id", "from", "to", "task", "commit", "created_at"] as const).map((field) => header(handoff, field));
  return sha256(JSON.stringify([fields[0] ?? withoutPrefixes(name), ...fields, comparableBody(handoff)])).slice(0, 20);
}
