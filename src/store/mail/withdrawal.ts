import type { OwnedBy } from "../../protocol/headers.ts";
import { withoutPrefixes } from "../../protocol/names.ts";
import { instant } from "../../protocol/time.ts";
import { exists } from "../../system/fs/read.ts";
import type { Step } from "../journal/steps.ts";
import { freeInboxPath, freeOriginalPath } from "./free-paths.ts";
import type { MailFile } from "./mail.ts";
import { reasonPaths } from "./set-aside.ts";
import { voucherPath } from "./vouchers.ts";

/** Takes files out of the queue, and keeps them for `trace`. Gives where they are kept. */
export function withdrawalOf(files: MailFile[]): { steps: Step[]; paths: string[] } {
  const set: OwnedBy<"withdraw"> = { withdrawn_at: instant(Date.now()) };
  const moves = files.map(({ path, name, place: { mailbox, isInbox } }) => {
    const to = isInbox
      ? freeInboxPath(mailbox.ofRole.folder("inbox/withdrawn"), withoutPrefixes(name))
      : freeOriginalPath(mailbox.folder("withdrawn"), name);
    return { do: "move" as const, path, to, set };
  });
  const originals = files.filter(({ place }) => !place.isInbox);
  const leftovers = originals.flatMap((file) => [voucherPath(file.place.mailbox, file.name), ...reasonPaths(file)]);
  const removals = leftovers.filter(exists).map((path): Step => ({ do: "remove", path }));
  return { steps: [...moves, ...removals], paths: moves.map(({ to }) => to) };
}
