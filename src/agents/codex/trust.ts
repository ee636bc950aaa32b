import type { Desk } from "../../store/desk.ts";
import { connect } from "./app-server.ts";
import { factsIn, SOCKET } from "./desk-files.ts";

interface Config {
  projects?: Record<string, { trust_level?: string }>;
}

/** Whether the user has told Codex to trust the worktree. As in plain `codex`, their answer for the root covers it. */
export async function isTrusted(desk: Desk): Promise<boolean> {
  const { root, worktree } = factsIn(desk);
  const server = await connect(desk.path(SOCKET));
  try {
    const { projects } = (await server.call<{ config: Config }>("config/read", {})).config;
    return (projects?.[worktree]?.trust_level ?? projects?.[root]?.trust_level) === "trusted";
  } finally {
    server.close();
  }
}
