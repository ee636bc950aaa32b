import { didYouMean, isOneOf } from "../text/spelling.ts";
import { characterCount, hasControlCharacter, type Problem, quoted } from "../text/wording.ts";
import { DRAFT_LIMIT, type Draft, type DraftField, opensBlock } from "./draft.ts";
import { DEFAULT_PRIORITY, isCommitHash, parsePriority, splitRecipients, TEXT_LIMIT } from "./fields.ts";
import type { Named } from "./formats/roles-tsv.ts";
import { findNamed } from "./formats/roles-tsv.ts";
import { TO_LIMIT } from "./handoff.ts";
import { appliesTo, HANDOFF_TYPES, type HandoffType, RULES, ruleFor } from "./headers.ts";
import type { Profile } from "./profiles.ts";

/** A draft's meaning. Whatever is missing or unusable is absent here and explained in `problems`. */
export interface Request {
  type?: HandoffType;
  recipients: string[];
  priority?: string;
  task?: string;
  taskId?: string;
  /** A hash in lower case. Absent for HEAD. */
  commit?: { hash: string; line?: number };
  message?: string;
  problems: Problem[];
  notices: string[];
}

/** More than this many problems say only that the file is no draft. */
const PROBLEM_LIMIT = 50;

/** Checks all that can be known without git or the queue. Each mistake gives one problem. */
export function interpretDraft(draft: Draft, roles: Named[], profile: Profile): Request {
  const request: Request = { recipients: [], problems: [], notices: [] };
  const { usable, mentioned } = screenFields(draft, request);
  const problem = (field: DraftField, message: string): void =>
    void request.problems.push({ line: field.line, message });

  for (const field of usable) {
    const { name, value, line } = field;
    if (name === "to") {
      request.recipients = readRecipients(value, roles, (message) => problem(field, message));
    } else if (name === "priority") {
      const priority = parsePriority(value);
      const complaint = `'priority' must be 00 to 99, high, normal or low; got ${quoted(value)}.`;
      request.priority = priority ?? DEFAULT_PRIORITY;
      if (priority) continue;
      if (profile.draft.forgiving) request.notices.push(`${complaint} It is sent as ${DEFAULT_PRIORITY}.`);
      else problem(field, complaint);
    } else if (name === "commit") {
      if (value.toUpperCase() === "HEAD") continue;
      if (isCommitHash(value) || profile.draft.alwaysHead) request.commit = { hash: value.toLowerCase(), line };
      else
        problem(
          field,
          `'commit' must be HEAD or 7 to 64 hex digits; got ${quoted(value)}. Commit first, then write HEAD.`,
        );
    } else if (name === "task_id") {
      request.taskId = value;
    } else if (name === "task" || name === "message") {
      const length = value.length > TEXT_LIMIT ? characterCount(value) : value.length;
      request[name] = value;
      // Upstream refuses a long note, and its prompts say so.
      const isLimited = name === "task" || (request.type === "note" && line !== undefined);
      const advice = name === "task" ? "" : " For more, use: swarmforge submit --to ROLE --message-file FILE";
      if (isLimited && length > TEXT_LIMIT)
        problem(field, `Header '${name}' must be no longer than ${TEXT_LIMIT} characters; got ${length}.${advice}`);
    }
  }

  // Where tasks are tracked the name can come from the current work or the board, so its absence is judged later.
  const needed = { git_handoff: profile.send.tracksTasks && !mentioned.has("task") ? [] : ["task"], note: ["message"] };
  for (const name of ["type", "to", ...(request.type ? needed[request.type] : [])]) {
    if (!mentioned.has(name)) request.problems.push(missingHeader(name, request.type));
  }
  if (draft.proseLine !== undefined) {
    const complaint = "a draft holds only 'name: value' headers, and its body is generated.";
    if (profile.draft.forgiving)
      request.notices.push(`The text from line ${draft.proseLine} on is not sent: ${complaint}`);
    else request.problems.push({ line: draft.proseLine, message: `${complaint} Remove the text from here on.` });
  }
  return request;
}

export function missingHeader(name: string, type: HandoffType | undefined): Problem {
  return { message: `Missing required header '${name}'${ruleFor(name)?.required === "all" ? "" : ` for ${type}`}.` };
}

/** Sets the type, and sorts out the fields that this type of draft may not have. */
function screenFields(draft: Draft, request: Request): { usable: DraftField[]; mentioned: Set<string> } {
  const draftable = RULES.filter((rule) => rule.drafted).map((rule) => rule.name);
  const type = draft.fields.find((field) => field.name === "type")?.value.toLowerCase();
  if (isOneOf(HANDOFF_TYPES, type)) request.type = type;
  const mentioned = new Set<string>();
  const seen = new Set<string>();

  const faultOf = ({ name, value, line }: DraftField): string | undefined => {
    const rule = ruleFor(name);
    if (!rule) {
      // A misspelt header is not also a missing one.
      const advice = didYouMean(name, draftable);
      mentioned.add(draftable.find((valid) => advice.includes(`'${valid}'`)) ?? name);
      return `unknown header ${quoted(name)}.${advice || ` Remove it; a draft may have ${draftable.join(", ")}.`}`;
    }
    mentioned.add(name);
    if (!rule.drafted)
      return `header '${name}' is reserved and must not be written by agents: ${rule.owner} sets it. Remove it.`;
    if (seen.has(name)) return `duplicate header '${name}'. Keep one.`;
    seen.add(name);
    if (request.type && !appliesTo(rule.drafted, request.type))
      return `Header '${name}' is only allowed for ${rule.drafted}. Remove it.`;
    const isFreeText = name === "message" && line === undefined;
    if (isFreeText && Buffer.byteLength(value) > DRAFT_LIMIT) return "the message is larger than the limit of 1 MiB.";
    if (isFreeText ? value.includes("\0") : hasControlCharacter(value))
      return `header '${name}' holds a control character; write one line of plain text.`;
    if (line !== undefined && opensBlock(value)) return `header '${name}' must have its whole value on this line.`;
    if (value === "" && name !== "priority" && name !== "commit") return `header '${name}' has no value.`;
    if (name === "type" && !request.type) {
      return `Header 'type' must be one of git_handoff or note; got ${quoted(value)}.${didYouMean(value, HANDOFF_TYPES)}`;
    }
    return undefined;
  };

  const usable = draft.fields.slice(0, PROBLEM_LIMIT).filter((field) => {
    const message = faultOf(field);
    if (message) request.problems.push({ line: field.line, message });
    return !message && field.value !== "";
  });
  return { usable, mentioned };
}

function readRecipients(value: string, roles: Named[], problem: (message: string) => void): string[] {
  if (value.length > TO_LIMIT) {
    problem(`header 'to' is longer than the limit of ${TO_LIMIT} characters.`);
    return [];
  }
  const typed = splitRecipients(value);
  if (typed.length === 0) problem("header 'to' names no role.");
  const names = roles.map((role) => role.name);
  const recipients: string[] = [];
  const faults = new Set<string>();
  for (const name of typed.slice(0, roles.length + PROBLEM_LIMIT)) {
    const role = findNamed(roles, name);
    if (!role)
      faults.add(`Unknown recipient role ${quoted(name)}.${didYouMean(name, names) || ` Roles: ${names.join(", ")}.`}`);
    else if (recipients.includes(role.name)) faults.add(`Duplicate recipient '${role.name}'. Name it once.`);
    else recipients.push(role.name);
  }
  for (const fault of faults) problem(fault);
  return recipients;
}
