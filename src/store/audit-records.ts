import { statePath } from "../project/layout.ts";
import { type AuditCandidate, parseAuditRecord, renderAuditRecord } from "../protocol/formats/audit-record.ts";
import { sha256 } from "../system/digest.ts";
import { bestEffort } from "../system/failure.ts";
import { withRecordLock } from "../system/fs/lock.ts";
import { folderOf } from "../system/fs/paths.ts";
import { listNames, readText } from "../system/fs/read.ts";
import type { Step } from "./journal/steps.ts";

export interface AuditRecord {
  path: string;
  /** Undefined if the record cannot be read. */
  candidate?: Partial<AuditCandidate>;
}

function senderFolder(root: string, sender: string): string {
  return `${statePath(root, "audits")}/${sha256(sender)}`;
}

function recordsIn(folder: string): AuditRecord[] {
  const paths = listNames(folder)
    .filter((name) => name.endsWith(".edn"))
    .map((name) => `${folder}/${name}`);
  return paths.map((path) => ({ path, candidate: bestEffort(() => parseAuditRecord(readText(path) ?? "")) }));
}

export function auditRecordsOf(root: string, sender: string): AuditRecord[] {
  return recordsIn(senderFolder(root, sender));
}

export function allAuditRecords(root: string): AuditRecord[] {
  const top = statePath(root, "audits");
  return listNames(top).flatMap((name) => recordsIn(`${top}/${name}`));
}

/** Removes the records, and then their folders where that empties them. */
export function removalOf(records: AuditRecord[]): Step[] {
  const folders = new Set(records.map(({ path }) => folderOf(path)));
  return [...records.map(({ path }) => path), ...folders].map((path) => ({ do: "remove", path }));
}

export function auditRecordStep(root: string, candidate: AuditCandidate): Step {
  const path = `${senderFolder(root, candidate.sender)}/${sha256(candidate["task-id"])}.edn`;
  return { do: "write", path, text: renderAuditRecord(candidate, Date.now()) };
}

/** Upstream's lock on the records. Its file stays on disk. */
export function withAuditLock<T>(root: string, action: () => T): T {
  return withRecordLock(`${statePath(root, "audits")}/.lock`, action);
}
