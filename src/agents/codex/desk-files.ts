// What the launch leaves in the desk for the hooks.
import type { Desk } from "../../store/desk.ts";
import { readText } from "../../system/fs/read.ts";

/** The worker's own app-server. Codex lets only the user open it, and keeps its sandbox from it. */
export const SOCKET = "server.sock";
export const FACTS = "codex.json";

export interface Facts {
  root: string;
  worktree: string;
  /** The permission profile for its threads, unless the conf has chosen a sandbox mode. */
  profile?: string;
}

export function factsIn(desk: Desk): Facts {
  return JSON.parse(readText(desk.path(FACTS)) ?? "{}");
}
