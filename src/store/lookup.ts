import { header } from "../protocol/handoff.ts";
import { stemOf, withoutPrefixes } from "../protocol/names.ts";
import { quoted } from "../protocol/text.ts";
import { Failure } from "../system/failure.ts";
import { nameOf, readSoundMail } from "./mail.ts";

/**
 * The files of the one handoff that `query` means: an id, a file name with or without its extension,
 * or any part of one. Empty if there is none.
 */
export function filesMatching(query: string, paths: string[]): string[] {
  const wanted = stemOf(nameOf(query.trim()));
  const files = paths.map((path) => {
    const stem = stemOf(nameOf(path));
    const id = readSoundMail([path]).map((mail) => header(mail.handoff, "id"))[0] ?? withoutPrefixes(stem);
    return { path, stem, id };
  });
  const exact = files.filter(({ stem, id }) => stem === wanted || id === wanted);
  const found =
    exact.length > 0 || wanted === ""
      ? exact
      : files.filter(({ stem, id }) => stem.includes(wanted) || id.includes(wanted));
  const ids = [...new Set(found.map(({ id }) => id))];
  if (ids.length <= 1) return files.filter(({ id }) => id === ids[0]).map(({ path }) => path);
  const list = ids.slice(0, 10).map((id) => `\n- ${id}`);
  throw new Failure(
    "refused",
    "ambiguous-id",
    `${quoted(query)} matches ${ids.length} handoffs. Give more of one:${list.join("")}`,
    { ids },
  );
}
