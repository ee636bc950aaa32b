import type { Project } from "../../project/project.ts";
import { withoutPrefixes } from "../../protocol/names.ts";
import { routeOf } from "../../protocol/routing.ts";
import { freeOriginalPath } from "../../store/mail/free-paths.ts";
import { filesMatching, taskOf } from "../../store/mail/lookup.ts";
import type { BrokenMail, Mail, MailFile } from "../../store/mail/mail.ts";
import { pathsOf, readMail } from "../../store/mail/mail.ts";
import { failedFiles, reasonPaths } from "../../store/mail/set-aside.ts";
import { disk } from "../../system/fs/disk.ts";
import { move, syncFoldersOf } from "../../system/fs/durable.ts";
import { lstatIfAny } from "../../system/fs/read.ts";

export interface Retried {
  /** Their paths in the outboxes. */
  retried: string[];
  /** Where one handoff was named. */
  task?: string;
  /** Files that would only fail again, and stay where they are. */
  hopeless: { path: string; reason: string }[];
}

/** Why a failed file would fail again as it stands, if it would. */
export function lastingFaultOf(project: Project, mail: Mail | BrokenMail): string | undefined {
  return mail.defect === undefined ? routeOf(mail.handoff, project.roles).fault : `the file ${mail.defect}`;
}

/** Offers failed files again; all of them without a `query`. They get no voucher, so nobody gets a second copy. */
export function retryFailed(project: Project, query: string | undefined): Retried {
  const chosen = query === undefined ? failedFiles(project) : filesMatching(query, failedFiles(project));
  const result: Retried = { retried: [], hopeless: [], task: query === undefined ? undefined : taskOf(chosen) };
  const moved: MailFile[] = [];
  for (const file of chosen) {
    const { path, name, place } = file;
    const mail = readMail(file);
    const reason = mail && lastingFaultOf(project, mail);
    if (reason) {
      result.hopeless.push({ path, reason });
      continue;
    }
    const to = freeOriginalPath(place.mailbox.folder("outbox"), withoutPrefixes(name));
    move(path, to);
    result.retried.push(to);
    moved.push(file);
  }
  // Each folder is synced once. A reason goes only after its file has, for good.
  syncFoldersOf([...result.retried, ...pathsOf(moved)]);
  const reasons = moved.flatMap(reasonPaths).filter((path) => lstatIfAny(path)?.isFile());
  for (const path of reasons) disk.unlink(path);
  syncFoldersOf(reasons);
  return result;
}
