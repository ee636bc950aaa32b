import { hasControlCharacter, type Problem } from "../text/wording.ts";
import { type HeaderName, type HeaderValues, isAllowedAt, type OwnedBy, RULES, ruleFor } from "./headers.ts";

export const HANDOFF_LIMIT = 8 * 1024 * 1024;

const HEADER_LIMIT = 1000;
/** Enough to name the most roles there can be, at the longest. */
export const TO_LIMIT = 20_000;

export interface Header {
  /** In lower case. */
  name: string;
  value: string;
  line: number;
  /** As written, with its line end and any blank lines before it. */
  raw: string;
}

/** The headers' `raw`, `gap` and `body` together are the file, byte for byte. */
export interface Handoff {
  headers: Header[];
  /** The blank line after the headers, if there is one. */
  gap: string;
  body: string;
}

/** The name and value of a line that reads as a header. */
export function splitHeaderLine(line: string): [name: string, value: string] | undefined {
  const colon = line.indexOf(":");
  const name = line.slice(0, Math.max(colon, 0)).trim();
  if (!ruleFor(name) && !/^[a-z][\w.-]*$/i.test(name)) return undefined;
  return [name.toLowerCase(), line.slice(colon + 1).trim()];
}

/**
 * The headers end at the first blank line, or at a line that is no header. Only while the file could not be
 * routed without more (no `to` yet), or is double-spaced from its start, may a new known header follow a blank line.
 */
export function parseHandoff(text: string): Handoff {
  const headers: Header[] = [];
  const lineEnd = text.includes("\n") ? "\n" : "\r";
  let consumed = 0;
  let gapEnd = 0;
  let spaced = false;
  for (let start = 0, number = 1; start < text.length && headers.length <= HEADER_LIMIT; number++) {
    const end = text.indexOf(lineEnd, start) + 1 || text.length;
    const line = text.slice(start, end);
    const parts = splitHeaderLine(line);
    if (parts) {
      const [name, value] = parts;
      if (start > consumed && headers.length > 0) {
        spaced ||= headers.length === 1;
        const has = (wanted: string): boolean => headers.some((header) => header.name === wanted);
        if (!ruleFor(name) || has(name) || (!spaced && has("to"))) break;
      }
      headers.push({ name, value, line: number, raw: text.slice(consumed, end) });
      consumed = gapEnd = end;
    } else if (line.trim() !== "") {
      break;
    } else if (gapEnd === consumed) {
      gapEnd = end;
    }
    start = end;
  }
  return { headers, gap: text.slice(consumed, gapEnd), body: text.slice(gapEnd) };
}

export function renderHandoff({ headers, gap, body }: Handoff): string {
  return headers.map((header) => header.raw).join("") + gap + body;
}

/** Of a repeated header the last counts, as it does for upstream's daemon and dashboard. */
export function findHeader(handoff: Handoff, name: string): Header | undefined {
  for (let index = handoff.headers.length - 1; index >= 0; index--) {
    if (handoff.headers[index]?.name === name) return handoff.headers[index];
  }
  return undefined;
}

/** Undefined if absent or empty. */
export function header(handoff: Handoff, name: HeaderName): string | undefined {
  return findHeader(handoff, name)?.value || undefined;
}

/** The file with headers replaced in place, appended or removed, and every other byte kept. */
export function withHeaders(handoff: Handoff, changes: Record<string, string | undefined>): string {
  const ending = /\r\n$|\r$/.exec(handoff.headers[0]?.raw ?? "")?.[0] ?? "\n";
  const pending = new Map(Object.entries(changes));
  const line = (name: string): string => {
    const value = pending.get(name);
    pending.delete(name);
    return value === undefined ? "" : `${name}: ${value}${ending}`;
  };
  let text = "";
  for (const { name, raw } of handoff.headers) {
    if (Object.hasOwn(changes, name)) text += (/^\s*[\r\n]/.exec(raw)?.[0] ?? "") + line(name);
    else text += /[\r\n]$/.test(raw) ? raw : raw + ending;
  }
  for (const name of [...pending.keys()]) text += line(name);
  // Without a gap, a file that had no headers could lose its first line to them.
  return text + (handoff.headers.length === 0 ? handoff.gap || ending : handoff.gap) + handoff.body;
}

function headerLines(values: HeaderValues): string {
  return RULES.map(({ name }) => (values[name] === undefined ? "" : `${name}: ${values[name]}\n`)).join("");
}

export function composeHandoff(values: HeaderValues, body: string): string {
  return `${headerLines(values)}\n${body}`;
}

/** A recipient's copy, with its headers in the form and order that upstream's scripts read. */
export function inboxCopy(original: Handoff, stamps: OwnedBy<"daemon">): string {
  const values: Record<string, string> = {};
  let unknown = "";
  for (const { name, value, raw } of original.headers) {
    const rule = ruleFor(name);
    if (!rule) unknown += `${raw.slice(0, raw.indexOf(":")).trim()}: ${value}\n`;
    else if (isAllowedAt(rule, "outbox")) values[name] = value;
  }
  return `${headerLines({ ...values, ...stamps })}${unknown}\n${original.body}`;
}

/** The headers that, with the body, make a handoff this one and no other. */
export const IDENTITY_HEADERS: HeaderName[] = RULES.filter((rule) => rule.owner === "submit" && !rule.rewrittenBy).map(
  (rule) => rule.name,
);

/** Upstream's header edit rewrites line ends and drops trailing blank lines, so these do not count. */
export function comparableBody(handoff: Handoff): string {
  return handoff.body.replaceAll("\r\n", "\n").trimEnd();
}

export function identityOf(handoff: Handoff, ignored?: HeaderName): string {
  return `${IDENTITY_HEADERS.map((name) => (name !== ignored && header(handoff, name)) || "").join("\n")}\n${comparableBody(handoff)}`;
}

/** Why this text can be no handoff at all, as a phrase that follows the file's name. */
export function defectOf(handoff: Handoff): Problem | undefined {
  if (handoff.headers.length === 0) return { message: handoff.body.trim() === "" ? "is empty" : "has no headers" };
  if (handoff.headers.length > HEADER_LIMIT) return { message: `has more than the limit of ${HEADER_LIMIT} headers` };
  const long = handoff.headers.find(({ name, value }) => name === "to" && value.length > TO_LIMIT);
  if (long) return { line: long.line, message: `has a 'to' header longer than the limit of ${TO_LIMIT} characters` };
  const bad = handoff.headers.find(({ value }) => hasControlCharacter(value));
  return bad && { line: bad.line, message: `has a control character in its '${bad.name}' header` };
}
