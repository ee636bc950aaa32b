// What a git handoff does to its tasks.

import { isGitHandoff, isNonForwarding, priorityOf } from "../fields.ts";
import type { Named } from "../formats/roles-tsv.ts";
import type { Handoff } from "../handoff.ts";
import { header } from "../handoff.ts";
import { recipientRolesOf, senderOf } from "../routing.ts";

/** `reverse` is a copy that keeps an earlier role's branch up to date, and moves no task. */
export type Course = "forward" | "return" | "finished" | "reverse";

/** The pipeline, as far as these rules need it. */
export interface Order<R extends Named = Named> {
  roles: R[];
  first: R | undefined;
  last: R | undefined;
  masters: R[];
  reverseRecipients(sender: R): R[];
}

export const REVERSE_PRIORITY = "00";

export function courseBetween<R extends Named>(order: Order<R>, sender: R, recipients: R[]): Course {
  const takesFinishedWork = (role: R): boolean => role === order.first || order.masters.includes(role);
  if (sender === order.last) return recipients.some(takesFinishedWork) ? "finished" : "return";
  const earlier = order.roles.slice(0, order.roles.indexOf(sender));
  return recipients.every((role) => earlier.includes(role)) ? "return" : "forward";
}

/** Whether its sender sent one task back and kept the others, as `return` does. */
export function isStatedReturn(handoff: Handoff): boolean {
  return header(handoff, "course") === "return";
}

/** Undefined for a note. Upstream's files and hand-written ones state no course, and are told by their parties. */
export function courseOf<R extends Named>(handoff: Handoff, order: Order<R>): Course | undefined {
  if (!isGitHandoff(handoff)) return undefined;
  const stated = header(handoff, "course");
  if (stated === "return" || stated === "finished") return stated;
  const sender = senderOf(handoff, order.roles);
  if (!sender) return isNonForwarding(handoff) ? "reverse" : "forward";
  const recipients = recipientRolesOf(handoff, order.roles);
  // Upstream marks all of the last role's mail as non-forwarding, so only their shape sets its reverse copies apart.
  const hasReverseShape =
    priorityOf(handoff) === REVERSE_PRIORITY &&
    recipients.length === 1 &&
    recipients.every((role) => order.reverseRecipients(sender).includes(role));
  if (isNonForwarding(handoff) && (sender !== order.last || hasReverseShape)) return "reverse";
  return courseBetween(order, sender, recipients);
}

/** Its recipient merges it, and hands nothing on. */
export function isOnlyToMerge(handoff: Handoff, order: Order): boolean {
  return isNonForwarding(handoff) || courseOf(handoff, order) === "finished";
}
