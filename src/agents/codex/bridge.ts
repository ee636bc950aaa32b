// Runs beside the TUI for as long as it and its server do, and passes the daemon's wakes to the thread's queue.
import type { Desk } from "../../store/desk.ts";
import { sleep, uptime } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import { exists } from "../../system/fs/read.ts";
import { isAlive, signal } from "../../system/processes.ts";
import { STDERR, writeAll } from "../../system/stdio.ts";
import { awaitWake } from "../channel.ts";
import type { AppServer } from "./app-server.ts";
import { connect } from "./app-server.ts";
import { SOCKET } from "./desk-files.ts";
import { Threads } from "./threads.ts";

const RETRY_MS = 50;
const START_MS = 120_000;

const log = (error: unknown): void => writeAll(STDERR, `swarmforge: ${errorMessage(error)}\n`);

/** Gives a function that queues a wake, in place of any earlier one that has not been run. */
function queuing(server: AppServer): (threadId: string, text: string) => Promise<void> {
  let last: { threadId: string; queuedSubmissionId: string } | undefined;
  return async (threadId, text) => {
    if (last) await server.call("thread/queue/delete", last).catch(() => {});
    const { queuedSubmission } = await server.call<{ queuedSubmission: { id: string } }>("thread/queue/add", {
      threadId,
      input: [{ type: "text", text }],
      clientUserMessageId: crypto.randomUUID(),
    });
    last = { threadId, queuedSubmissionId: queuedSubmission.id };
    // Escape pauses the queue. This is refused where the wake has started by itself, or another turn has.
    await server.call("thread/queue/start", last).catch(() => {});
  };
}

async function serve(server: AppServer, desk: Desk, isWanted: () => boolean): Promise<void> {
  const [threads, queue] = [new Threads(server, desk), queuing(server)];
  let listening = new AbortController();
  // Notices are followed one at a time, in order. Each may leave no thread that is safe to wake.
  let following = threads.addLoaded().catch(log);
  server.onNotice = (notice) => {
    following = following.then(async () => {
      await threads.follow(notice).catch(log);
      if (!threads.shown) listening.abort();
    });
  };
  while (isWanted() && !server.ended.aborted) {
    listening = new AbortController();
    const threadId = threads.shown;
    const text = threadId && (await awaitWake(desk, AbortSignal.any([server.ended, listening.signal])));
    try {
      await (threadId && text ? queue(threadId, text) : sleep(RETRY_MS));
    } catch (error) {
      log(error);
      // Taking the wake reported it busy.
      threads.report();
    }
  }
  server.close();
}

/** `tui` is the process that the start script has become. */
export async function runBridge(desk: Desk, tui: number): Promise<void> {
  const isWanted = (): boolean => isAlive(tui) && exists(desk.folder);
  let wasConnected = false;
  for (const deadline = uptime() + START_MS; isWanted(); await sleep(RETRY_MS)) {
    const server = await connect(desk.path(SOCKET)).catch(() => undefined);
    if (server) await serve(server, desk, isWanted);
    // The TUI would wait for its server for ever. Once it has ended, the daemon starts both again.
    else if (wasConnected) return signal(tui, "SIGTERM");
    else if (uptime() > deadline) return;
    wasConnected ||= server !== undefined;
  }
}
