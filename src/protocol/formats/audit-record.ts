import { instant } from "../time.ts";

/** What was challenged, under the keys of upstream's EDN records. */
export interface AuditCandidate {
  version: 1;
  sender: string;
  "task-id": string;
  type: string;
  recipients: string[];
  priority: string;
  task: string;
  commit: string;
  artifacts: string[];
  "task-base-commit": string;
  "non-forwarding": boolean;
  "draft-fingerprint": string;
}

/** EDN writes strings, numbers and booleans as JSON does, and takes a vector's commas for spaces. */
export function renderAuditRecord(candidate: AuditCandidate, at: number): string {
  const pairs = Object.entries(candidate).map(([key, value]) => `:${key} ${JSON.stringify(value)}`);
  return `{:candidate {${pairs.join(", ")}}, :created-at "${instant(at)}"}\n`;
}

/** Reads the flat maps that upstream and we write, in any key order. Undefined for anything else. */
export function parseAuditRecord(text: string): Partial<AuditCandidate> | undefined {
  const tokens: string[] = text.match(/"(?:[^"\\]|\\.)*"|[[\]{}]|[^\s,"[\]{}]+/g) ?? [];
  const candidate: Record<string, unknown> = {};
  let index = tokens.indexOf(":candidate") + 1;
  if (index === 0 || tokens[index++] !== "{") return undefined;
  try {
    while (tokens[index] !== "}") {
      const key = tokens[index++] ?? "";
      const end = tokens[index] === "[" ? tokens.indexOf("]", index) : index;
      if (!/^:[a-z-]+$/.test(key) || end < 0) return undefined;
      candidate[key.slice(1)] = JSON.parse(end > index ? `[${tokens.slice(index + 1, end)}]` : (tokens[index] ?? ""));
      index = end + 1;
    }
  } catch {
    return undefined;
  }
  return candidate;
}

export function isSameCandidate(stored: Partial<AuditCandidate> | undefined, candidate: AuditCandidate): boolean {
  const canonical = (value: object): string => JSON.stringify(value, Object.keys(value).sort());
  return stored !== undefined && canonical(stored) === canonical(candidate);
}
