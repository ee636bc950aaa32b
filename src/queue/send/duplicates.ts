import type { Project } from "../../project/project.ts";
import { followsTasks } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { commitOf, recipientsOf, taskKeyOf } from "../../protocol/fields.ts";
import { stemOf } from "../../protocol/names.ts";
import { copiesIn, waitingNames } from "../../store/mail/inbox.ts";
import type { MailFile } from "../../store/mail/mail.ts";
import { fileIn } from "../../store/mail/mail.ts";
import { gitHandoffsFrom, undeliveredFiles } from "../../store/mail/outboxes.ts";
import { readTasks } from "../../store/tasks.ts";
import { compareText } from "../../text/wording.ts";

export interface Sending {
  recipients: string[];
  taskKey: string | undefined;
  commit: string;
}

/** So many of a sender's latest files in a queue are read. An older one is read if its task's record names it. */
const READ_IN_FULL = 64;

/** After the priority comes the stamp. One pass, since sorting a long queue would cost more than the rest of a `submit`. */
function latestOf(names: string[]): string[] {
  const trimmed = (some: string[]): string[] =>
    some.sort((a, b) => compareText(b.slice(3), a.slice(3))).slice(0, READ_IN_FULL);
  let [latest, floor]: [string[], string] = [[], ""];
  for (const name of names) {
    if (name.slice(3) > floor && latest.push(name) === 4 * READ_IN_FULL) {
      latest = trimmed(latest);
      floor = latest.at(-1)?.slice(3) ?? "";
    }
  }
  return trimmed(latest);
}

function suspectsIn(project: Project, role: Role, sender: Role, { taskKey, commit }: Sending): MailFile[] {
  let names = waitingNames(role);
  if (names.length > READ_IN_FULL && followsTasks(project)) {
    const legs =
      readTasks(project.root)
        .find(taskKey ?? "")
        ?.legs.filter((leg) => leg.commit === commit) ?? [];
    const stems = legs.map(({ mail }) => stemOf(mail));
    const own = names.filter((name) => name.includes(`_from_${sender.name}_`));
    names = [...new Set([...latestOf(own), ...own.filter((name) => stems.some((stem) => name.includes(stem)))])];
  }
  const place = role.mailbox.place("inbox/new");
  return [...names.map((name) => fileIn(place, name)), ...copiesIn(role, "inbox/in_process")];
}

/** Files of a git handoff with the same sender, recipients, task and commit that nobody has finished with. */
export function liveDuplicates(project: Project, sender: Role, sending: Sending): string[] {
  const { recipients, taskKey, commit } = sending;
  const inboxes = project.roles
    .filter((role) => recipients.includes(role.name))
    .flatMap((role) => suspectsIn(project, role, sender, sending));
  const wanted = recipients.toSorted().join();
  return gitHandoffsFrom(project, sender, [...undeliveredFiles(project, sender), ...inboxes])
    .filter(
      ({ handoff }) =>
        commitOf(handoff)?.startsWith(commit) &&
        taskKeyOf(handoff) === taskKey &&
        recipientsOf(handoff).sort().join() === wanted,
    )
    .map(({ path }) => path);
}
