import type { Mailbox } from "../project/mailbox.ts";
import type { Role, Worker } from "../project/roles.ts";
import type { MailFile } from "../store/mail/mail.ts";
import { CODES, type Code, type CodeRule, type Severity } from "./codes.ts";

export interface Finding {
  code: Code;
  severity: Severity;
  /** Absolute, until it is reported. */
  path: string;
  line?: number;
  message: string;
  fix: string;
  /** Further paths whose changing could make it untrue. */
  about?: string[];
  /** What its repair needs to know. */
  mailbox?: Mailbox;
  /** The mail that it is about, and whose copy that is. */
  file?: MailFile;
  role?: Role;
  worker?: Worker;
  phantom?: Mailbox;
  highest?: number;
  /** `--fix` must leave this one to a person. */
  manual?: true;
}

export function finding(code: Code, path: string, message: string, extra: Partial<Finding> = {}): Finding {
  const { severity, fix = "" }: CodeRule = CODES[code];
  return { code, severity, path, message, fix, ...extra };
}
