import type { Project } from "../../project/project.ts";
import { withoutPrefixes } from "../../protocol/names.ts";
import { routeOf } from "../../protocol/routing.ts";
import { type Step, takeSteps } from "../../store/journal/steps.ts";
import { withQueue } from "../../store/locks.ts";
import { filesMatching } from "../../store/mail/lookup.ts";
import { freeArchivePath, nameOf, readMail } from "../../store/mail/mail.ts";
import { failedFiles, reasonPaths } from "../../store/mail/set-aside.ts";
import { Failure } from "../../system/failure.ts";
import { quoted } from "../../text/wording.ts";

export interface Retried {
  /** Their paths in the outboxes. */
  retried: string[];
  /** Files that would only fail again, and stay where they are. */
  hopeless: { path: string; reason: string }[];
}

/** Offers failed files again; all of them without a `query`. They get no voucher, so nobody gets a second copy. */
export function retry(project: Project, query: string | undefined): Retried {
  return withQueue(project.root, () => {
    const failed = failedFiles(project);
    const chosen =
      query === undefined
        ? undefined
        : filesMatching(
            query,
            failed.map(({ path }) => path),
          );
    if (query !== undefined && chosen?.length === 0) {
      throw new Failure(
        "refused",
        "unknown-handoff",
        `No failed handoff matches ${quoted(query)}. To list them, run: swarmforge status`,
      );
    }
    const result: Retried = { retried: [], hopeless: [] };
    for (const { path, mailbox } of failed.filter((file) => chosen?.includes(file.path) ?? true)) {
      const mail = readMail(path);
      const reason =
        mail && (mail.defect === undefined ? routeOf(mail.handoff, project.roles).fault : `the file ${mail.defect}`);
      if (reason) {
        result.hopeless.push({ path, reason });
        continue;
      }
      const to = freeArchivePath(mailbox.folder("outbox"), withoutPrefixes(nameOf(path)));
      const reasons = reasonPaths(path, mailbox).map((file): Step => ({ do: "remove", path: file }));
      takeSteps(project.root, [{ do: "move", path, to }, ...reasons]);
      result.retried.push(to);
    }
    return result;
  });
}
