import { characterCount } from "../text/wording.ts";
import { isGitHandoff, isNonForwarding, TEXT_LIMIT } from "./fields.ts";
import { type Handoff, header, IDENTITY_HEADERS, identityOf } from "./handoff.ts";
import type { HeaderName } from "./headers.ts";
import { isSubmitId } from "./names.ts";

// Agents' prompts rely on these words, so they are upstream's.
const PREAMBLE = "Re-read your role and constitution.";
const KEEP_OWN_STRUCTURE = "This role's current tree is the structure. Replay the inbound work onto that shape.";
const TAKE_INBOUND_STRUCTURE = "The inbound tree is the structure. Replay this role's current task onto that shape.";

export const RETRY_BODY = "Retry audit.\n";

export function noteBody(message: string): string {
  return `${PREAMBLE}\n\n${message}\n`;
}

/** What the `message` header has of a text. */
export function headlineOf(message: string): string {
  const start = message.slice(0, 4 * TEXT_LIMIT).replace(/\r\n|[\p{Cc}\u2028\u2029]/gu, " ");
  return characterCount(start) <= TEXT_LIMIT ? start.trim() : [...start].slice(0, TEXT_LIMIT).join("").trim();
}

export function gitBody(sender: string, commit: string, structured: boolean, nonForwarding: boolean): string {
  if (!structured) return `${PREAMBLE}\n\nmerge_and_process ${sender} ${commit}\n`;
  const structure = nonForwarding ? TAKE_INBOUND_STRUCTURE : KEEP_OWN_STRUCTURE;
  return `${PREAMBLE}\n\nmerge_and_process.sh ${sender} ${commit}\n\n${structure}\n`;
}

/** The bodies that either generation of `submit` would write under these headers. */
function generatedBodies(handoff: Handoff): string[] {
  if (!isGitHandoff(handoff)) return [noteBody(header(handoff, "message") ?? "")];
  const [sender = "", commit = ""] = [header(handoff, "from"), header(handoff, "commit")];
  return [false, true].map((structured) => gitBody(sender, commit, structured, isNonForwarding(handoff)));
}

/** All of the message, of which the header has only the start. */
export function messageOfHandoff(handoff: Handoff): string | undefined {
  const headline = header(handoff, "message");
  const generated = isGitHandoff(handoff) ? generatedBodies(handoff) : [`${PREAMBLE}\n`];
  const head = headline && generated.find((start) => handoff.body.startsWith(`${start}\n`));
  return head ? handoff.body.slice(head.length + 1).trimEnd() : headline;
}

/** True proves that the file is whole. */
export function hasGeneratedBody(handoff: Handoff): boolean {
  // A git handoff's message follows the generated part, and may be what was cut off.
  return generatedBodies(handoff).includes(handoff.body) && !(isGitHandoff(handoff) && header(handoff, "message"));
}

/** Whether a file from `submit` stops short. A hand-written one can only be judged against its original. */
export function isCutOff(handoff: Handoff): boolean {
  if (!isSubmitId(header(handoff, "id"))) return false;
  if (handoff.gap === "" && handoff.body === "") return true;
  return generatedBodies(handoff).some(
    (whole) => whole.startsWith(handoff.body) && whole.trimEnd().length > handoff.body.length,
  );
}

/** Whether `copy` is what a writer leaves who died while copying `original`. */
export function isTruncationOf(copy: Handoff, original: Handoff): boolean {
  if (copy.gap !== "") {
    const short = original.body.trimEnd().length > copy.body.length && original.body.startsWith(copy.body);
    return short && IDENTITY_HEADERS.every((name) => header(copy, name) === header(original, name));
  }
  // A daemon's copies always have the gap, so this one ended among its headers, perhaps in the middle of a value.
  const agrees = (name: HeaderName): boolean => (header(original, name) ?? "").startsWith(header(copy, name) ?? "");
  return (
    !copy.body.trimEnd().includes("\n") && IDENTITY_HEADERS.every(agrees) && identityOf(copy) !== identityOf(original)
  );
}
