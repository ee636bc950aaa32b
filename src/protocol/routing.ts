import { didYouMean } from "../text/spelling.ts";
import { quoted } from "../text/wording.ts";
import { isCutOff } from "./bodies.ts";
import { recipientsOf } from "./fields.ts";
import type { Named } from "./formats/roles-tsv.ts";
import { findNamed } from "./formats/roles-tsv.ts";
import { type Handoff, header } from "./handoff.ts";

export type Route<R> = { recipients: R[]; fault?: undefined } | { fault: string };

/** All of a handoff's recipients, or the reason why it goes to none. */
export function routeOf<R extends Named>(handoff: Handoff, roles: R[]): Route<R> {
  if (isCutOff(handoff)) return { fault: "the file is cut off; submit it again" };
  const names = recipientsOf(handoff);
  if (names.length === 0) return { fault: "missing to header" };
  if (handoff.headers.some(({ name, value }) => name === "to" && value !== header(handoff, "to"))) {
    return { fault: "its to headers disagree; list all recipients in one" };
  }
  const recipients = new Set<R>();
  for (const name of names) {
    const role = findNamed(roles, name);
    if (!role) {
      const advice = didYouMean(
        name,
        roles.map((known) => known.name),
      );
      return { fault: `unknown recipient ${quoted(name).slice(1, -1)}${advice && `.${advice}`}` };
    }
    recipients.add(role);
  }
  return { recipients: [...recipients] };
}

/** The name of the worker that sent it. Until a role has a second worker, its first goes by the role's name. */
export function sentBy(handoff: Handoff): string | undefined {
  return header(handoff, "sent_by") ?? header(handoff, "from");
}

export function senderOf<R extends Named>(handoff: Handoff, roles: R[]): R | undefined {
  return findNamed(roles, header(handoff, "from"));
}

/** Those of its recipients that are roles. */
export function recipientRolesOf<R extends Named>(handoff: Handoff, roles: R[]): R[] {
  return recipientsOf(handoff).flatMap((name) => findNamed(roles, name) ?? []);
}
