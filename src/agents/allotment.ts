// Which free workers of a pool are woken for the mail that any of them could take.
import type { AgentState } from "../protocol/wake.ts";

export interface Candidate {
  name: string;
  state: AgentState;
  /** Nothing is known that would stop a wake. */
  isReachable: boolean;
  /** It waits inside `claim`. */
  isAttending: boolean;
  /** What has come of its wakes for this mail. */
  wake?: "pending" | "unanswered";
}

/** Lower is likelier to claim soon. Undefined if it cannot be counted on. */
function rankOf({ state, isReachable, isAttending, wake }: Candidate): number | undefined {
  if (wake === "unanswered") return undefined;
  if (isAttending) return 0;
  if (state === "gone" || state === "limited" || state === "asking") return undefined;
  if (wake === "pending") return 1;
  return !isReachable ? undefined : state === "idle" ? 2 : state === "unknown" ? 3 : undefined;
}

/**
 * One worker for each claim that there is to make. Where those that can be counted on are too few, all the others are
 * tried too. One that has ignored a wake stays on its back-off, so that it is reported, and another is woken in its place.
 */
export function allot(free: Candidate[], claims: number): Set<string> {
  const sure = free.filter((own) => rankOf(own) !== undefined).sort((a, b) => (rankOf(a) ?? 0) - (rankOf(b) ?? 0));
  const chosen =
    claims > sure.length ? free : [...sure.slice(0, claims), ...free.filter(({ wake }) => wake === "unanswered")];
  return new Set(claims > 0 ? chosen.map(({ name }) => name) : []);
}
