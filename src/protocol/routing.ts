import { didYouMean } from "../text/spelling.ts";
import { quoted } from "../text/wording.ts";
import { isCutOff } from "./bodies.ts";
import { isApproved, isGitHandoff, recipientsOf } from "./fields.ts";
import { findRole, masterOf, type RoleRow } from "./formats/roles-tsv.ts";
import { type Handoff, header } from "./handoff.ts";

export type Route<R> = { recipients: R[]; fault?: undefined } | { fault: string };

/** All of a handoff's recipients, or the reason why it goes to none. */
export function routeOf<R extends RoleRow>(handoff: Handoff, roles: R[]): Route<R> {
  if (isCutOff(handoff)) return { fault: "the file is cut off; submit it again" };
  const names = recipientsOf(handoff);
  if (names.length === 0) return { fault: "missing to header" };
  if (handoff.headers.some(({ name, value }) => name === "to" && value !== header(handoff, "to"))) {
    return { fault: "its to headers disagree; list all recipients in one" };
  }
  const recipients = new Set<R>();
  for (const name of names) {
    const role = findRole(roles, name);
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

export function senderOf<R extends RoleRow>(handoff: Handoff, roles: R[]): R | undefined {
  return findRole(roles, header(handoff, "from"));
}

/** Whether the operator must approve this handoff before it is delivered. */
export function needsApproval(handoff: Handoff, project: { roles: RoleRow[]; hasApprovals: boolean }): boolean {
  const { roles, hasApprovals } = project;
  if (!hasApprovals || !isGitHandoff(handoff) || isApproved(handoff) || new Set(recipientsOf(handoff)).size !== 1)
    return false;
  if (header(handoff, "from") === "master") return true;
  const sender = senderOf(handoff, roles);
  return sender !== undefined && sender === masterOf(roles) && roles.some((role) => role.name === "specifier");
}

/** Who gets a non-forwarding copy of each git handoff that `sender` sends. */
export function reverseRecipients<R extends RoleRow>(sender: R, roles: R[]): R[] {
  const above = roles.slice(0, roles.indexOf(sender));
  return sender.propagation === "back-all" ? above : sender.propagation === "back-one" ? above.slice(-1) : [];
}
