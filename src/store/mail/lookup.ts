import { header, identityOf } from "../../protocol/handoff.ts";
import { isSubmitId, stemOf, withoutPrefixes } from "../../protocol/names.ts";
import { Failure } from "../../system/failure.ts";
import { quoted } from "../../text/wording.ts";
import { nameOf, readSoundMail } from "./mail.ts";

/**
 * The files of the one handoff that `query` means: an id, a file name with or without its extension,
 * a task's name, or any part of an id or a name. Empty if there is none.
 */
export function filesMatching(query: string, paths: string[]): string[] {
  const wanted = stemOf(nameOf(query.trim()));
  const files = paths.map((path) => {
    const [stem, handoff] = [stemOf(nameOf(path)), readSoundMail([path])[0]?.handoff];
    const id = (handoff && header(handoff, "id")) ?? withoutPrefixes(stem);
    // People reuse ids, so theirs do not make two files one handoff.
    return {
      path,
      stem,
      id,
      task: handoff && header(handoff, "task"),
      key: isSubmitId(id) ? id : handoff ? identityOf(handoff) : path,
    };
  });
  const tests: ((file: (typeof files)[number]) => boolean)[] = [
    ({ stem }) => stem === wanted,
    ({ id }) => id === wanted,
    ({ task }) => task === query.trim(),
    ({ stem, id }) => wanted !== "" && (stem.includes(wanted) || id.includes(wanted)),
  ];
  const found = tests.map((test) => files.filter(test)).find((matches) => matches.length > 0) ?? [];
  const handoffs = [...new Map(found.map(({ key, stem }) => [key, stem])).values()];
  if (handoffs.length > 1) throw ambiguousId(query, handoffs);
  return files.filter(({ key }) => key === found[0]?.key).map(({ path }) => path);
}

export function ambiguousId(query: string, matches: string[]): Failure {
  const list = matches.slice(-10).map((match) => `\n- ${match}`);
  return new Failure(
    "refused",
    "ambiguous-id",
    `${quoted(query)} matches ${matches.length} handoffs. Give more of one:${list.join("")}`,
  );
}
