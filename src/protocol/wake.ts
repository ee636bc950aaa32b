/** What a role's mailbox holds, as far as waking goes. */
export interface WorkFacts {
  hasMail: boolean;
  hasWork: boolean;
  /** Its work was claimed or restored, but never printed. */
  unseen: boolean;
  /** It has handed its work on without completing it. */
  forwarded: boolean;
  /** A handoff of its own is held, so a claim would be refused. */
  blocked: boolean;
}

export type WakeCause = "mail" | "unseen-work" | "forwarded-work" | "daemon-start";

export function wakeCause(facts: WorkFacts, owedStartWake: boolean): WakeCause | undefined {
  if (!facts.hasWork) return facts.hasMail && !facts.blocked ? "mail" : undefined;
  if (facts.unseen) return "unseen-work";
  if (facts.forwarded && facts.hasMail) return "forwarded-work";
  return owedStartWake ? "daemon-start" : undefined;
}

export const ATTEMPTS_BEFORE_ALERT = 5;
/** A person who sent a key this recently may be in mid-sentence. */
export const TYPING_MS = 10_000;
const LONGEST_RETRY_SECONDS = 300;

/** The pause after the `attempts`th wake. */
export function retryDelayMs(attempts: number, retrySeconds: number): number {
  return Math.min(retrySeconds * 2 ** (attempts - 1), Math.max(retrySeconds, LONGEST_RETRY_SECONDS)) * 1000;
}

/** Why a wake cannot be typed now. */
export interface Obstacle {
  code: "no-socket" | "no-server" | "no-session" | "dead-pane" | "bare-shell" | "dialog" | "typing" | "tmux-failed";
  text: string;
}
