import { relative } from "@std/path";
import type { Place } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { isCutOff } from "../../protocol/bodies.ts";
import { allTaskKeysOf, commitOf, isApproved, isGitHandoff } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { routeOf } from "../../protocol/routing.ts";
import type { Course } from "../../protocol/tasks/course.ts";
import { courseOf, isOnlyToMerge } from "../../protocol/tasks/course.ts";
import { damageOf } from "../../queue/deliver/repair-copy.ts";
import { handleOf } from "../../store/mail/lookup.ts";
import type { BrokenMail, Mail } from "../../store/mail/mail.ts";
import { fileIn } from "../../store/mail/mail.ts";
import { failureRemedy, reasonFor } from "../../store/mail/set-aside.ts";
import { fingerprintOf, surveyMail } from "../../store/mail/survey.ts";
import { type Finding, finding } from "../finding.ts";
import { checkHeaders } from "./headers.ts";
import { checkName } from "./name.ts";

/** The little that is kept of each file, so that 200,000 fit in memory. A broken one has only its place and name. */
export interface Entry {
  place: Place;
  name: string;
  owner: Role | undefined;
  id: string | undefined;
  to: string | undefined;
  fingerprint: number | undefined;
  approved: boolean;
  /** Each worker of a pool has a copy of it. */
  isForEach: boolean;
  /** What is wrong with this file taken alone. */
  findings: Finding[] | undefined;
}

/** The latest git handoff of a task. */
export interface Trail {
  createdAt: number;
  entry: Entry;
  course: Course | undefined;
}

export interface Snapshot {
  entries: Entry[];
  others: { name: string; place: Place }[];
  unreadable: Finding[];
  liveCommits: { entry: Entry; commit: string }[];
  trails: Map<string, Trail>;
}

/** A header value is a slice that keeps its whole file in memory. This one is a string of its own. */
function copied<T extends string | undefined>(text: T): T {
  return (text && ` ${text}`.slice(1)) as T;
}

const PROGRESS_EVERY = 25_000;

/** Reads every file once, and checks each by itself while it is in memory. */
export function takeSnapshot(project: Project, onProgress: ((files: number) => void) | undefined): Snapshot {
  const snapshot: Snapshot = {
    entries: [],
    others: [],
    unreadable: [],
    liveCommits: [],
    trails: new Map(),
  };
  const roleLists = new Map<string | undefined, string | undefined>();
  const shared = (text: string | undefined): string | undefined => roleLists.getOrInsert(text, text);
  surveyMail(project, {
    mail(file, owner) {
      const { place } = file;
      // The dashboard keeps a deleted task's files there, from every stage.
      if (place.state === "rejected") return;
      const findings = checkFile(project, file, owner);
      const handoff = findings[0]?.code === "file-broken" || file.defect !== undefined ? undefined : file.handoff;
      const entry: Entry = {
        place,
        name: file.name,
        owner,
        id: handoff && copied(header(handoff, "id")),
        to: handoff && shared(header(handoff, "to")),
        fingerprint: handoff && fingerprintOf(handoff),
        approved: handoff !== undefined && isApproved(handoff),
        isForEach: handoff !== undefined && file.name.includes("_for_") && isOnlyToMerge(handoff, project.pipeline),
        findings: findings.length > 0 ? findings : undefined,
      };
      if (snapshot.entries.push(entry) % PROGRESS_EVERY === 0) onProgress?.(snapshot.entries.length);
      if (!handoff || !isGitHandoff(handoff)) return;
      const commit = place.isLive ? commitOf(handoff) : undefined;
      if (commit) snapshot.liveCommits.push({ entry, commit });
      const course = courseOf(handoff, project.pipeline);
      if (course === "reverse") return;
      const createdAt = Date.parse(header(handoff, "created_at") ?? "") || 0;
      for (const key of allTaskKeysOf(handoff)) {
        const known = snapshot.trails.get(key);
        // Copies come after their original, and say more. Of a broadcast's, one that is still live says most.
        const isNewer =
          !known ||
          (known.createdAt === createdAt
            ? !(known.entry.owner && known.entry.place.isLive)
            : createdAt > known.createdAt);
        if (isNewer) snapshot.trails.set(copied(key), { createdAt, entry, course });
      }
    },
    other: (name, place) => void snapshot.others.push({ name, place }),
    unreadable: (path, reason) =>
      void snapshot.unreadable.push(
        finding("unreadable", path, `It cannot be read: ${reason.replaceAll(` '${path}'`, "")}.`),
      ),
  });
  return snapshot;
}

function checkFile(project: Project, file: Mail | BrokenMail, owner: Role | undefined): Finding[] {
  const { path, name, place } = file;
  const { mailbox, state } = place;
  if (state === "withdrawn") return [];
  if (state === "failed") {
    const handle = handleOf({ name, handoff: file.defect === undefined ? file.handoff : undefined });
    const fix = failureRemedy(handle);
    return [finding("delivery-failed", path, `It could not be delivered: ${reasonFor(file)}`, { fix })];
  }
  if (state === "new" && mailbox.ofRole !== mailbox) {
    const fix = `Move it to ${relative(project.root, mailbox.ofRole.folder("inbox/new"))}/.`;
    return [finding("stray-file", path, "A pool has one queue, and this is not it.", { fix })];
  }
  const damage = owner ? damageOf(project, owner, file)?.defect : defectOfOriginal(file);
  if (damage !== undefined || file.defect !== undefined) {
    return [
      finding("file-broken", path, `The file ${damage}.`, {
        line: "line" in file ? file.line : undefined,
        mailbox,
        file: fileIn(place, name),
        role: owner,
      }),
    ];
  }

  const findings: Finding[] = [];
  const fault = state === "queued" || state === "held" ? routeOf(file.handoff, project.roles).fault : undefined;
  if (fault)
    findings.push(
      finding(
        fault.startsWith("unknown") ? "unknown-role" : "header-invalid",
        path,
        `It cannot be delivered: ${fault}`,
      ),
    );
  else checkHeaders(project, file, owner, findings);
  const nameFinding = fault ? undefined : checkName(file, owner);
  if (nameFinding) findings.push(nameFinding);
  return findings;
}

export function defectOfOriginal(file: Mail | BrokenMail): string | undefined {
  return file.defect ?? (isCutOff(file.handoff) ? "is cut off" : undefined);
}
