import { findHeader, splitHeaderLine } from "../../protocol/handoff.ts";
import { ruleFor } from "../../protocol/headers.ts";
import { parseInstant } from "../../protocol/time.ts";
import { stamped } from "../../store/journal/steps.ts";
import { looseFile, type Mail, readMail } from "../../store/mail/mail.ts";
import { Failure } from "../../system/failure.ts";
import { writeDurably } from "../../system/fs/durable.ts";
import { hasControlCharacter, quoted } from "../../text/wording.ts";

function requireMail(path: string): Mail<undefined> {
  const mail = readMail(looseFile(path));
  if (!mail) throw new Failure("environment", "no-file", `Handoff file not found: ${path}`);
  if (mail.defect !== undefined) throw new Failure("refused", "broken-handoff", `${path} ${mail.defect}.`);
  return mail;
}

export function readHeader(path: string, name: string): string | undefined {
  return findHeader(requireMail(path).handoff, name.toLowerCase())?.value;
}

/** Sets one header atomically, as `owner`. A header outside the table is anyone's. */
export function setHeader(path: string, typedName: string, value: string, owner: string): void {
  const name = typedName.toLowerCase();
  const refuse = (code: string, message: string): never => {
    throw new Failure("refused", code, `${message} Nothing was changed.`);
  };
  if (splitHeaderLine(`${name}:`)?.[0] !== name) refuse("bad-header", `${quoted(typedName)} is no header name.`);
  if (value.trim() === "" || hasControlCharacter(value))
    refuse("bad-header", "A header's value is one line of plain text.");
  const rule = ruleFor(name);
  if (rule && rule.owner !== owner && rule.rewrittenBy !== owner) {
    refuse("not-owner", `Header '${name}' is owned by ${rule.owner}, so ${owner} may not set it.`);
  }
  if (rule?.time && parseInstant(value.trim()) === undefined)
    refuse("bad-header", `Header '${name}' holds a time such as 2026-08-26T22:45:36Z.`);
  const { text, mode } = stamped(requireMail(path), { [name]: value.trim() });
  writeDurably(path, text, mode);
}
