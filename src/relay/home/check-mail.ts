// What a handoff from another machine must be: one that this worker's own `submit` could have written.

import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { commitOf, isCommitHash, isGitHandoff, parsePriority, typeOf } from "../../protocol/fields.ts";
import type { Handoff } from "../../protocol/handoff.ts";
import { defectOf, HANDOFF_LIMIT, header, parseHandoff } from "../../protocol/handoff.ts";
import { appliesTo, HANDOFF_TYPES, RULES, ruleFor } from "../../protocol/headers.ts";
import { recipientRolesOf, routeOf } from "../../protocol/routing.ts";
import { courseBetween } from "../../protocol/tasks/course.ts";
import { isOneOf } from "../../text/spelling.ts";
import { quoted } from "../../text/wording.ts";

/** A worker, which may since have been removed. */
export type Sender = Pick<Worker, "name" | "role">;

/** The home writes these anew. */
const REWRITTEN = ["id", "created_at"];

function headerFault(handoff: Handoff): string | undefined {
  const names = handoff.headers.map(({ name }) => name);
  const foreign = names.find((name) => ruleFor(name)?.owner !== "submit");
  if (foreign) return `it has the header ${quoted(foreign)}, which submit does not write`;
  if (new Set(names).size < names.length) return "it has a header twice";
  const type = typeOf(handoff);
  const missing = RULES.find(
    ({ name, owner, required }) =>
      owner === "submit" && appliesTo(required, type) && !REWRITTEN.includes(name) && !header(handoff, name),
  );
  if (missing) return `it lacks the header '${missing.name}'. Send it with swarmforge submit`;
  if (!isOneOf(HANDOFF_TYPES, type)) return "its type is neither git_handoff nor note";
  if (!parsePriority(header(handoff, "priority") ?? "")) return "its priority is not one from 00 to 99";
  const hashes = (["commit", "task_base_commit", "built_on"] as const).flatMap(
    (name) => header(handoff, name)?.split(",") ?? [],
  );
  const isSound = hashes.every(isCommitHash) && (commitOf(handoff) !== undefined) === isGitHandoff(handoff);
  return isSound ? undefined : "it names a commit by something other than its hash";
}

function senderFault({ name, role }: Sender, handoff: Handoff): string | undefined {
  const claimed = { from: role.name, role: role.name, sent_by: name };
  const [field, value] =
    Object.entries(claimed).find(
      ([own, wanted]) => (header(handoff, own as keyof typeof claimed) ?? wanted) !== wanted,
    ) ?? [];
  return field && `its '${field}' header must be ${value}`;
}

function courseFault({ pipeline, roles }: Project, { role }: Sender, handoff: Handoff): string | undefined {
  const stated = header(handoff, "course");
  if (stated === undefined) return undefined;
  const recipients = recipientRolesOf(handoff, roles);
  const isTrue =
    stated === "return"
      ? role === pipeline.last || courseBetween(pipeline, role, recipients) === "return"
      : stated === "finished" && courseBetween(pipeline, role, recipients) === "finished";
  return isTrue ? undefined : `its course, ${quoted(stated)}, is not that of its recipients`;
}

/** As a phrase. Whether the worker holds its tasks is judged later, under the lock. */
export function mailFault(project: Project, worker: Sender, text: string): string | undefined {
  if (Buffer.byteLength(text) > HANDOFF_LIMIT) return "it is larger than the limit of 8 MiB";
  const handoff = parseHandoff(text);
  const defect = defectOf(handoff);
  if (defect) return `it ${defect.message}`;
  return (
    headerFault(handoff) ??
    senderFault(worker, handoff) ??
    routeOf(handoff, project.roles).fault ??
    courseFault(project, worker, handoff)
  );
}
