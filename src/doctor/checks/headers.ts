// Ownership within one file. Which header belongs to whom, and from when, comes from the header table alone.

import type { Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { holderOf } from "../../project/roles.ts";
import { isCommitHash, isDashboardSender, parsePriority, recipientsOf, typeOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { findHeader, type Header, header } from "../../protocol/handoff.ts";
import { appliesTo, type HeaderRule, isAllowedAt, RULES, ruleFor, type Stage } from "../../protocol/headers.ts";
import { isSubmitId } from "../../protocol/names.ts";
import { senderOf } from "../../protocol/routing.ts";
import { parseInstant } from "../../protocol/time.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { isUnseen } from "../../store/mail/marks.ts";
import { workOf } from "../../store/mail/work.ts";
import { quoted } from "../../text/wording.ts";
import { type Finding, finding } from "../finding.ts";

const REQUIRED = RULES.filter((rule) => rule.required);
const WHERE: Record<Stage, string> = {
  outbox: "has not been delivered",
  new: "has not been claimed",
  in_process: "has not been completed",
  completed: "",
};

function stageOf({ isInbox, state }: Place): Stage {
  if (!isInbox) return "outbox";
  return state === "in_process" || state === "completed" ? state : "new";
}

const listed = (rules: HeaderRule[]): string =>
  rules.map(({ name, owner }) => `'${name}' (written by ${owner})`).join(", ");

export function checkHeaders(project: Project, mail: Mail, owner: Role | undefined, out: Finding[]): void {
  const { path, place, handoff } = mail;
  const stage = stageOf(place);
  const isHandWritten = !isSubmitId(header(handoff, "id"));
  const present = new Map<string, Header>();
  let early: HeaderRule[] | undefined;
  for (const item of handoff.headers) {
    const rule = ruleFor(item.name);
    if (!rule) continue;
    if (present.has(item.name))
      out.push(
        finding("header-repeated", path, `Header '${item.name}' appears twice, and readers differ on which counts.`, {
          line: item.line,
        }),
      );
    // The dashboard restores work with its completed_at, and a killed `complete` leaves the same.
    else if (!isAllowedAt(rule, stage) && !(rule.owner === "complete" && stage === "in_process"))
      early = [...(early ?? []), rule];
    present.set(item.name, item);
  }
  if (early) {
    const line = present.get(early[0]?.name ?? "")?.line;
    out.push(finding("header-early", path, `This file ${WHERE[stage]}, but has ${listed(early)}.`, { line }));
  }

  const type = typeOf(handoff);
  let missing: HeaderRule[] | undefined;
  let previous: { name: string; at: number } | undefined;
  for (const rule of REQUIRED) {
    const item = present.get(rule.name);
    if (!item?.value) {
      if (isAllowedAt(rule, stage) && appliesTo(rule.required, type)) missing = [...(missing ?? []), rule];
      continue;
    }
    const { name, value, line } = item;
    const at = rule.time && parseInstant(value);
    if (
      rule.time
        ? at === undefined
        : name === "priority"
          ? !parsePriority(value)
          : name === "commit" && !isCommitHash(value)
    ) {
      out.push(
        finding("header-invalid", path, `Header '${name}' cannot be read: ${quoted(value)}.`, {
          line,
          ...(isHandWritten && rule.owner === "submit" ? { severity: "warning" } : {}),
        }),
      );
    } else if (at !== undefined && isAllowedAt(rule, stage)) {
      const isFirst = !out.some(({ code }) => code === "time-order");
      if (previous && at < previous.at && isFirst)
        out.push(finding("time-order", path, `'${name}' is earlier than '${previous.name}'.`, { line }));
      previous = { name, at };
    }
  }
  if (missing) reportMissing(mail, missing, isHandWritten, out);
  checkParties(project, mail, owner, out);
}

function reportMissing(mail: Mail, all: HeaderRule[], isHandWritten: boolean, out: Finding[]): void {
  const { path, place, handoff } = mail;
  // The dashboard writes its notes without most headers, some of them straight into an inbox.
  if (isDashboardSender(header(handoff, "from") ?? "")) return;
  const isBeingClaimed = place.state === "in_process" && isUnseen(workOf([mail]));
  const missing = all.filter((rule) => !(isBeingClaimed && rule.owner === "claim"));
  if (missing.length === 0) return;
  const isMild = isHandWritten && missing.every((rule) => rule.owner === "submit");
  out.push(
    finding("header-missing", path, `This file lacks ${listed(missing)}.`, isMild ? { severity: "warning" } : {}),
  );
}

function checkParties(project: Project, { path, place, handoff }: Mail, owner: Role | undefined, out: Finding[]): void {
  const lineOf = (name: string): Partial<Finding> => ({ line: findHeader(handoff, name)?.line });
  const [from, role] = [header(handoff, "from"), header(handoff, "role")];
  if (role && from && role !== from)
    out.push(
      finding("role-mismatch", path, `'role' is ${quoted(role)}, but 'from' is ${quoted(from)}.`, lineOf("role")),
    );

  const recipient = owner && header(handoff, "recipient");
  if (recipient) {
    const to = header(handoff, "to");
    const isAddressed =
      to === undefined ||
      to === recipient ||
      recipientsOf(handoff).some((name) => (findNamed(project.roles, name)?.name ?? name) === recipient);
    // A worktree's history outlives a role that was renamed or removed.
    const isOwn =
      recipient === owner.name || (place.state === "completed" && isAddressed && !findNamed(project.roles, recipient));
    const clash = !isOwn ? `this is the inbox of ${owner.name}` : !isAddressed && `'to' is ${quoted(to ?? "")}`;
    if (clash)
      out.push(
        finding("recipient-mismatch", path, `'recipient' is ${quoted(recipient)}, but ${clash}.`, lineOf("recipient")),
      );
  }

  const [claimer, holder] = [
    header(handoff, "worker"),
    place.state === "in_process" ? holderOf(owner, place) : undefined,
  ];
  if (claimer && holder && claimer !== holder.name)
    out.push(
      finding(
        "recipient-mismatch",
        path,
        `'worker' is ${quoted(claimer)}, but ${holder.name} holds it.`,
        lineOf("worker"),
      ),
    );

  const sender =
    place.state === "queued" && place.mailbox !== project.mailbox ? senderOf(handoff, project.roles) : undefined;
  if (sender && !sender.workers.some(({ mailbox }) => mailbox === place.mailbox)) {
    out.push(
      finding(
        "foreign-outbox",
        path,
        `It says it is from ${sender.name}, but lies in the outbox of another role.`,
        lineOf("from"),
      ),
    );
  }
}
