import { header, identityOf } from "../../protocol/handoff.ts";
import { identify } from "../../protocol/identify.ts";
import { isSubmitId, stemOf, withoutPrefixes } from "../../protocol/names.ts";
import { Failure } from "../../system/failure.ts";
import { quoted, shellWord } from "../../text/wording.ts";
import type { Mail, MailFile } from "./mail.ts";
import { readSoundMail } from "./mail.ts";

/** The files of the one handoff that `query` means. Empty if there is none. */
export function filesMatching<F extends MailFile>(query: string, files: F[]): F[] {
  const items = files.map((file) => {
    const { path, name } = file;
    const handoff = readSoundMail([file])[0]?.handoff;
    const id = (handoff && header(handoff, "id")) ?? withoutPrefixes(stemOf(name));
    // People reuse ids, so theirs do not make two files one handoff. Two originals without any are always two.
    const isOwn = !handoff || (!header(handoff, "id") && !file.place.isInbox);
    const identity = isSubmitId(id) ? id : isOwn ? path : identityOf(handoff);
    return { file, id, name, identity, task: handoff && header(handoff, "task"), keys: [] };
  });
  const { found } = identify(query, items, "change");
  const handoffs = [...new Map(found.map(({ identity, name }) => [identity, stemOf(name)])).values()];
  if (handoffs.length > 1) throw ambiguousId(query, handoffs);
  return items.filter(({ identity }) => identity === found[0]?.identity).map(({ file }) => file);
}

/** The shortest thing to type for a handoff that is sure to mean it. */
export function handleOf(mail: Pick<Mail, "name"> & Partial<Pick<Mail, "handoff">>): string {
  return shellWord((mail.handoff && header(mail.handoff, "id")) ?? stemOf(mail.name));
}

/** What a change says that it was about, so that a wrong ID is seen at once. */
export function taskOf(files: MailFile[]): string | undefined {
  return readSoundMail(files.slice(0, 1)).map(({ handoff }) => header(handoff, "task"))[0];
}

export function ambiguousId(query: string, matches: string[]): Failure {
  const list = matches.slice(-10).map((match) => `\n- ${match}`);
  return new Failure(
    "refused",
    "ambiguous-id",
    `${quoted(query)} matches ${matches.length} handoffs. Name one of them:${list.join("")}`,
  );
}
