// A client of `codex app-server`, which speaks JSON-RPC over a WebSocket.
import { realPath } from "../../system/fs/read.ts";
import type { TextSocket } from "./web-socket.ts";
import { openWebSocket } from "./web-socket.ts";

export interface ThreadStatus {
  type: "notLoaded" | "idle" | "systemError" | "active";
  /** What an active thread waits for a person to do. */
  activeFlags?: string[];
}

export interface Thread {
  id: string;
  status: ThreadStatus;
  ephemeral: boolean;
  parentThreadId?: string | null;
  /** Its first message. */
  preview: string;
}

export interface Notice {
  method: string;
  params?: { thread?: Thread; threadId?: string; status?: ThreadStatus };
}

export interface AppServer {
  /** Rejects if the server refuses, or has gone. */
  call<T>(method: string, params: object): Promise<T>;
  onNotice?(notice: Notice): void;
  close(): void;
  ended: AbortSignal;
}

export async function connect(path: string): Promise<AppServer> {
  const calls = new Map<number, PromiseWithResolvers<unknown>>();
  // A desk's path may be too long for a socket's address, and is then a link to a shorter one.
  const { send, close, ended }: TextSocket = await openWebSocket(realPath(path), (text) => {
    const { id, method, params, result, error } = JSON.parse(text);
    // What the server asks, such as an approval, is for a person to answer in the TUI.
    if (method !== undefined) return id === undefined ? server.onNotice?.({ method, params }) : undefined;
    if (error) calls.get(id)?.reject(new Error(error.message));
    else calls.get(id)?.resolve(result);
    calls.delete(id);
  });
  ended.addEventListener("abort", () => {
    for (const { reject } of calls.values()) reject(new Error("Codex's server has gone."));
  });
  let lastId = 0;
  const call = async <T>(method: string, params: object): Promise<T> => {
    ended.throwIfAborted();
    const answer = Promise.withResolvers<unknown>();
    calls.set(++lastId, answer);
    send(JSON.stringify({ id: lastId, method, params }));
    return (await answer.promise) as T;
  };
  const server: AppServer = { call, close, ended };
  // The queue and permission profiles are in the experimental part of its API.
  const clientInfo = { name: "swarmforge", version: "1" };
  await call("initialize", { clientInfo, capabilities: { experimentalApi: true } });
  send(JSON.stringify({ method: "initialized" }));
  return server;
}
