import type { Role } from "../../project/roles.ts";
import { priorityOf, recipientsOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import {
  EXTENSION,
  isSubmitId,
  nameFromHeaders,
  namePart,
  nameSlug,
  parseName,
  parseSubmitId,
  recipientsAgree,
  reservedFor,
  sharingSuffix,
} from "../../protocol/names.ts";
import type { Mail } from "../../store/mail/mail.ts";
import { type Finding, finding } from "../finding.ts";

/** Headers route and names order, so a name that disagrees misleads whoever reads the folder. */
export function checkName({ name, path, handoff }: Mail, owner: Role | undefined): Finding | undefined {
  const [id, from] = [header(handoff, "id"), header(handoff, "from")];
  const to = header(handoff, "to");
  // Nearly every file is as submit named it, which one comparison shows.
  const isUsual = name === `${header(handoff, "priority")}_${id}_to_${to?.replaceAll(",", "_")}${EXTENSION}`;
  if (isUsual && isSubmitId(id) && id.endsWith(`_from_${from}`)) return undefined;

  const mildness: Partial<Finding> = {
    ...(isSubmitId(id) ? {} : { severity: "warning" }),
    fix: `Rename it to ${nameFromHeaders(handoff)}, unless its headers were edited.`,
  };
  const parts = parseName(name);
  if (!parts)
    return finding(
      "name-malformed",
      path,
      "The name is not <priority>_<stamp>_<sequence>_from_<sender>_to_<recipients>.handoff.",
      mildness,
    );

  const idParts = parseSubmitId(id);
  const recipients = recipientsOf(handoff).map(namePart).join("_");
  const spellings = [
    recipients,
    nameSlug(recipients),
    ...(owner
      ? [recipients, nameSlug(recipients)].map((own) => own + sharingSuffix(reservedFor(name, owner.name)))
      : []),
  ];
  const inName = parts.recipients;
  const pairs: [what: string, inName: string | undefined, inHeaders: string | undefined][] = [
    ["priority", parts.priority, header(handoff, "priority") && priorityOf(handoff)],
    ["stamp", parts.stamp, idParts?.stamp],
    ["sequence", parts.sequence, idParts?.sequence],
    ["sender", parts.sender, from && namePart(from)],
    ["recipients", inName, inName && spellings.some((spelling) => recipientsAgree(inName, spelling)) ? inName : to],
  ];
  const clashes = pairs.filter(([, named, stated]) => named !== undefined && stated !== undefined && named !== stated);
  if (clashes.length === 0) return undefined;
  const text = clashes.map(([what, named, stated]) => `${what} ${named}, but the headers say ${stated}`).join("; ");
  return finding("name-mismatch", path, `The name has ${text}.`, mildness);
}
