// The hooks' end of an agent's own channel. The daemon decides on every wake; a hook only passes it on.
import type { Desk, PostedWake } from "../store/desk.ts";
import { lock } from "../system/fs/lock.ts";
import { exists } from "../system/fs/read.ts";
import { FolderWatch } from "../system/fs/watch.ts";
import { isAlive } from "../system/processes.ts";

function takeWake(desk: Desk, isWanted: (wake: PostedWake) => boolean): string | undefined {
  const wake = desk.postedWake();
  if (!wake || !isWanted(wake) || !exists(wake.witness) || !desk.removeWake()) return undefined;
  // Not every CLI calls a hook when a turn that began this way starts.
  desk.setReport("busy");
  return wake.text;
}

/** For a hook at the end of a turn: the wake that is due, if one is. */
export function wakeAtTurnEnd(desk: Desk): string | undefined {
  return takeWake(desk, () => true);
}

/**
 * For a hook that can start a turn in an idle agent: waits for the next wake. Gives nothing if another hook is
 * waiting already, or once whatever started this one has ended.
 */
export async function awaitWake(desk: Desk, signal?: AbortSignal): Promise<string | undefined> {
  const parent = process.ppid;
  const listening = await lock(desk.listenerLock, "exclusive", { patienceMs: 100 }).catch(() => undefined);
  if (!listening) return undefined;
  const watch = new FolderWatch((name) => name.endsWith(".json"), signal);
  try {
    watch.arm([desk.folder]);
    while (isAlive(parent) && exists(desk.folder) && !signal?.aborted) {
      const text = takeWake(desk, ({ isForNow }) => isForNow || desk.report()?.state === "idle");
      if (text !== undefined) return text;
      await watch.changed(1000);
    }
    return undefined;
  } finally {
    watch.close();
    listening.unlock();
  }
}
