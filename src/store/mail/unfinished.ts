import { mailFolders } from "../../project/mailbox.ts";
import type { Project } from "../../project/project.ts";
import type { Role } from "../../project/roles.ts";
import { copiesIn } from "./inbox.ts";
import type { MailFile } from "./mail.ts";
import { heldFiles, scanOutboxes } from "./outboxes.ts";
import { failedFiles } from "./set-aside.ts";

/** `owner` is the role whose copy it is. */
export type OwnedFile = MailFile & { owner?: Role };

export function unfinishedFiles(project: Project): OwnedFile[] {
  const folders = mailFolders(({ isInbox, isLive }) => isInbox && isLive);
  const copies = project.roles.flatMap((owner) =>
    folders.flatMap((folder) => copiesIn(owner, folder)).map((file) => ({ ...file, owner })),
  );
  return [...scanOutboxes(project.mailboxes).offers, ...heldFiles(project), ...failedFiles(project), ...copies];
}
