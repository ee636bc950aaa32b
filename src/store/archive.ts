// Pruned history: one line of JSON for each file and each card, in gzip. Each run adds a member, which `zcat` joins.

import { readFileSync, statSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import { resolve } from "@std/path";
import { statePath } from "../project/layout.ts";
import type { Place } from "../project/mailbox.ts";
import { placeAt } from "../project/mailbox.ts";
import type { Card } from "../protocol/cards.ts";
import { cardNamed } from "../protocol/cards.ts";
import { parseHandoff } from "../protocol/handoff.ts";
import { isHandoffName } from "../protocol/names.ts";
import { errorMessage, Failure } from "../system/failure.ts";
import { PRIVATE, writeDurably } from "../system/fs/durable.ts";
import { folderOf, nameOf } from "../system/fs/paths.ts";
import { exists } from "../system/fs/read.ts";
import type { Mail } from "./mail/mail.ts";

export type Archived = { path: string; text: string } | { card: Card; text?: string; isCancelled?: true };

/** Nothing that is added after a damaged member could be read back. */
function soundBytesOf(path: string): { packed: Buffer; bytes: Buffer } {
  try {
    const packed = readFileSync(path);
    return { packed, bytes: gunzipSync(packed) };
  } catch (error) {
    const message = `${path} cannot be read: ${errorMessage(error)}. Restore it from a backup, or move it away to begin another.`;
    throw new Failure("environment", "unreadable-file", message);
  }
}

export function addToArchive(root: string, entries: Archived[]): void {
  const path = statePath(root, "archive");
  const members = Map.groupBy(entries, (_, index) => Math.floor(index / 1000))
    .values()
    .map((group) => gzipSync(group.map((entry) => `${JSON.stringify(entry)}\n`).join("")));
  writeDurably(path, Buffer.concat([...(exists(path) ? [soundBytesOf(path).packed] : []), ...members]), PRIVATE);
}

function* readArchive(root: string): Generator<Archived> {
  const path = statePath(root, "archive");
  if (!exists(path)) return;
  const { bytes } = soundBytesOf(path);
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf("\n", start) + 1 || bytes.length;
    yield JSON.parse(bytes.toString("utf8", start, end));
    start = end;
  }
}

/** Each handoff in the place that it was pruned from. */
export function* archivedMail(root: string): Generator<Mail> {
  if (!exists(statePath(root, "archive"))) return;
  const stats = statSync(statePath(root, "archive"));
  const places = new Map<string, Place | undefined>();
  for (const entry of readArchive(root)) {
    if (!("path" in entry) || !isHandoffName(entry.path)) continue;
    const path = resolve(root, entry.path);
    if (!places.has(folderOf(path))) places.set(folderOf(path), placeAt(folderOf(path)));
    const place = places.get(folderOf(path));
    if (place) yield { path, name: nameOf(path), place, handoff: parseHandoff(entry.text), stats };
  }
}

export function wasPrunedAsDone(root: string, name: string): boolean {
  return readArchive(root).some(
    (entry) => "card" in entry && !entry.isCancelled && cardNamed([entry.card], name) !== undefined,
  );
}
