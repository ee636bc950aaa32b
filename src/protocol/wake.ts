/** What a worker's mailbox holds, as far as waking goes. */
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

export type AgentState = (typeof AGENT_STATES)[number];
export const AGENT_STATES = ["starting", "idle", "busy", "asking", "limited", "gone", "unknown"] as const;

/** Why an agent that has work in hand, and has seen it, may need to be reminded of it. */
export type Reminder = "daemon-start" | "restarted" | "limited" | "idle-work";
export type WakeCause = "mail" | "unseen-work" | "forwarded-work" | Reminder;

export function wakeCause(facts: WorkFacts, reminder: Reminder | undefined): WakeCause | undefined {
  if (!facts.hasWork) return facts.hasMail && !facts.blocked ? "mail" : undefined;
  if (facts.unseen) return "unseen-work";
  if (facts.forwarded && facts.hasMail) return "forwarded-work";
  return reminder;
}

/** Every wake names the claim command. A `custom` text stands for them all. */
export function wakeText(cause: WakeCause, claimCommand: string, custom: string | undefined): string {
  if (custom !== undefined) return custom;
  if (cause === "idle-work")
    return `If you are waiting for a person, keep waiting. If not, run ${claimCommand} and finish your work.`;
  if (cause === "restarted" || cause === "limited")
    return `You have unfinished work. Run ${claimCommand} to see it, and carry on.`;
  return `You have new handoff mail. If idle, run ${claimCommand}.`;
}

/** A waiting `claim` takes mail within milliseconds. One that has not after this long is suspended. */
export const CLAIM_GRACE_MS = 10_000;

export const ATTEMPTS_BEFORE_ALERT = 5;
/** A person who sent a key this recently may be in mid-sentence. */
export const TYPING_MS = 10_000;
const LONGEST_RETRY_SECONDS = 300;

/** The pause after the `attempts`th wake. */
export function retryDelayMs(attempts: number, retrySeconds: number): number {
  return Math.min(retrySeconds * 2 ** (attempts - 1), Math.max(retrySeconds, LONGEST_RETRY_SECONDS)) * 1000;
}

export const NO_SOCKET: Obstacle = { code: "no-socket", text: "no tmux socket is named in .swarmforge/tmux-socket" };

/** Whether it shows that no agent is there. Others may only mean that we cannot see one. */
export function isAbsence(obstacle: Obstacle | undefined): boolean {
  return ["no-session", "dead-pane", "bare-shell", "other-project"].includes(obstacle?.code ?? "");
}

/** Why a wake cannot be typed now. */
export interface Obstacle {
  code:
    | "no-socket"
    | "no-server"
    | "tmux-failed"
    | "no-session"
    | "dead-pane"
    | "bare-shell"
    | "other-project"
    | "input-off"
    | "starting"
    | "busy"
    | "dialog"
    | "draft"
    | "no-input"
    | "typing"
    | "not-submitted";
  text: string;
}
