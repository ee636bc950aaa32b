// The commands that `claim` tells an agent to run.

import { shellLine } from "../../text/wording.ts";
import type { Profile } from "../profiles.ts";

export interface NextSteps {
  /** Before the work. */
  before: string[];
  /** Once the work is committed, in order. */
  after: string[];
}

export interface Situation {
  profile: Profile;
  /** The commits that came with the work. */
  inbound: { sender: string; commit: string }[];
  /** Another worker's attempt at it, which no claim merges. */
  attempts: { sender: string; commit: string }[];
  /** The task under whose name the work goes on, if it does, and to whom. */
  task: string | undefined;
  next: string;
  /** The flags without which a command, run where the agent is, would be another worker's. */
  identity: string[];
}

export function commandLine(words: string[], identity: string[]): string {
  return shellLine(["swarmforge", ...words, ...identity]);
}

export function nextSteps({ profile, inbound, attempts, task, next, identity }: Situation): NextSteps {
  const merges = [...(profile.claim.merges ? [] : inbound), ...attempts].map(({ sender, commit }) => [
    "merge",
    sender,
    commit,
  ]);
  const sending = task === undefined ? [] : [["submit", "--to", next, "--task", task]];
  const closing = task !== undefined && profile.send.completes ? [] : [["complete"]];
  const lines = (commands: string[][]): string[] => [...new Set(commands.map((words) => commandLine(words, identity)))];
  return { before: lines(merges), after: lines([...sending, ...closing]) };
}
