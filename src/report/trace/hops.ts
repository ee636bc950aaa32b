import type { MailState, Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import { isPool } from "../../project/roles.ts";
import { allTaskKeysOf, followedIdsOf, recipientsOf } from "../../protocol/fields.ts";
import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { type Handoff, header } from "../../protocol/handoff.ts";
import { isSubmitId, reservedFor, stemOf } from "../../protocol/names.ts";
import type { Course } from "../../protocol/tasks/course.ts";
import { courseOf, isOnlyToMerge } from "../../protocol/tasks/course.ts";
import { archivedMail } from "../../store/archive.ts";
import { pathOf } from "../../store/mail/mail.ts";
import type { SurveyVisitor } from "../../store/mail/survey.ts";
import { fingerprintOf, surveyMail } from "../../store/mail/survey.ts";

/** One handoff on its way to one recipient, as the file that has come furthest tells it. */
export interface Hop {
  id: string;
  recipient: string;
  from: string;
  to: string;
  /** The one of a pool that claimed it, or that it is kept for. */
  worker?: string;
  course?: Course;
  state: MailState;
  type?: string;
  task?: string;
  message?: string;
  commit?: string;
  /** Its own task key first. */
  keys: string[];
  follows: string[];
  created_at?: string;
  enqueued_at?: string;
  dequeued_at?: string;
  completed_at?: string;
  /** Rarer stamps, by header name. */
  extras?: Record<string, string>;
  place: Place;
  name: string;
  fingerprint: number;
  /** Files of the same id whose submit-owned headers or body differ. */
  disagreeing?: string[];
}

const PROGRESS: MailState[] = [
  "queued",
  "held",
  "failed",
  "rejected",
  "sent",
  "new",
  "withdrawn",
  "in_process",
  "completed",
];
const EXTRAS = [
  "sent_by",
  "approved",
  "rejected_at",
  "released_at",
  "dropped_at",
  "retried_at",
  "withdrawn_at",
] as const;

function extrasOf(handoff: Handoff): Hop["extras"] {
  let extras: Hop["extras"];
  for (const { name, value } of handoff.headers)
    if (EXTRAS.includes(name as never)) extras = { ...extras, [name]: value };
  return extras;
}

/** Every hop in these trees, merged by id and recipient. */
export function readHops(
  projects: Project[],
  { since, withArchive }: { since?: number; withArchive?: boolean } = {},
): Hop[] {
  const byRecipient = new Map<string, Map<string, Hop>>();
  for (const project of projects) {
    const visitor: SurveyVisitor = {
      mail({ handoff, name, defect, place }, owner) {
        if (defect !== undefined || !handoff) return;
        const id = header(handoff, "id") ?? stemOf(name);
        const fingerprint = fingerprintOf(handoff);
        // People reuse ids, or leave them out; submit never does.
        const key = isSubmitId(id) ? id : `${fingerprint}`;
        // The dashboard archives copies too, among the originals.
        const addressee = owner?.name ?? header(handoff, "recipient");
        for (const typed of addressee ? [addressee] : recipientsOf(handoff)) {
          const recipient = findNamed(project.roles, typed)?.name ?? typed;
          const hops = byRecipient.get(recipient) ?? new Map<string, Hop>();
          byRecipient.set(recipient, hops);
          // Each worker of a pool has its own copy to merge, and any of them stands for the original.
          const keeper =
            place.isInbox && isOnlyToMerge(handoff, project.pipeline) ? reservedFor(name, recipient) : undefined;
          const taken = hops.get(key)?.place.isInbox ? reservedFor(hops.get(key)?.name ?? "", recipient) : keeper;
          const ownKey = keeper === undefined || taken === undefined || taken === keeper ? key : `${key} ${keeper}`;
          const known = hops.get(ownKey);
          const isFurther = !known || PROGRESS.indexOf(place.state) > PROGRESS.indexOf(known.state);
          const hop = isFurther ? hopOf(handoff, project, { id, recipient, place, name, fingerprint }) : known;
          hop.disagreeing = known?.disagreeing;
          if (known && known.fingerprint !== fingerprint) {
            hop.disagreeing = [...(known.disagreeing ?? []), isFurther ? pathOf(known) : `${place.folder}/${name}`];
          }
          hops.set(ownKey, hop);
        }
      },
    };
    surveyMail(project, visitor, { since, withRemoved: true });
    if (withArchive) for (const mail of archivedMail(project.root)) visitor.mail(mail, undefined);
  }
  return [...byRecipient.values()].flatMap((hops) => [...hops.values()]);
}

function hopOf(
  handoff: Handoff,
  { pipeline, roles }: Project,
  file: Pick<Hop, "id" | "recipient" | "place" | "name" | "fingerprint">,
): Hop {
  const role = findNamed(roles, file.recipient);
  return {
    id: file.id,
    recipient: file.recipient,
    place: file.place,
    name: file.name,
    fingerprint: file.fingerprint,
    state: file.place.state,
    from: header(handoff, "from") ?? "unknown",
    to: header(handoff, "to") ?? file.recipient,
    worker: header(handoff, "worker") ?? (role && isPool(role) ? reservedFor(file.name, role.name) : undefined),
    course: courseOf(handoff, pipeline),
    type: header(handoff, "type"),
    task: header(handoff, "task"),
    message: header(handoff, "message"),
    commit: header(handoff, "commit"),
    keys: allTaskKeysOf(handoff),
    follows: followedIdsOf(handoff),
    created_at: header(handoff, "created_at"),
    enqueued_at: header(handoff, "enqueued_at"),
    dequeued_at: header(handoff, "dequeued_at"),
    completed_at: header(handoff, "completed_at"),
    extras: extrasOf(handoff),
    disagreeing: undefined,
  };
}
