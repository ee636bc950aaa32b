import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { commitOf, recipientsOf, taskKeyOf } from "../../protocol/fields.ts";
import { copiesIn } from "../../store/mail/inbox.ts";
import { gitHandoffsFrom, heldFiles, offersNear } from "../../store/mail/outboxes.ts";

export interface Sending {
  recipients: string[];
  taskKey: string | undefined;
  commit: string;
}

/** Files of a git handoff with the same sender, recipients, task and commit that nobody has finished with. */
export function liveDuplicates(project: Project, sender: Role, { recipients, taskKey, commit }: Sending): string[] {
  const inboxes = project.roles
    .filter((role) => recipients.includes(role.name))
    .flatMap((role) => [...copiesIn(role, "inbox/new"), ...copiesIn(role, "inbox/in_process")]);
  const wanted = recipients.toSorted().join();
  return gitHandoffsFrom(project, sender, [...offersNear(project, sender), ...heldFiles(project), ...inboxes])
    .filter(
      ({ handoff }) =>
        commitOf(handoff)?.startsWith(commit) &&
        taskKeyOf(handoff) === taskKey &&
        recipientsOf(handoff).sort().join() === wanted,
    )
    .map(({ path }) => path);
}
