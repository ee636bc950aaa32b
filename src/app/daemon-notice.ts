import { daemonInfo } from "../store/daemon-info.ts";
import { isOurDaemonRunning } from "../store/locks.ts";

/** For whoever has just put mail into an outbox. */
export async function daemonNotice(root: string): Promise<string[]> {
  if (isOurDaemonRunning(root) || (await daemonInfo(root)).running) return [];
  return ["No daemon is running, so this waits in the outbox. To start one: swarmforge daemon --detach"];
}
