import { openToRead } from "../app/open.ts";
import type { Caller } from "../project/discovery.ts";
import { statePath } from "../project/layout.ts";
import { changingFolders } from "../project/project.ts";
import { isBatchName, isHandoffName } from "../protocol/names.ts";
import { needsPerson } from "../report/status/stall.ts";
import { readStatus, type Status } from "../report/status/status.ts";
import { sleep } from "../system/clock.ts";
import { FolderWatch } from "../system/fs/watch.ts";
import { linesToText } from "../text/lines.ts";
import type { CommonValues } from "./command.ts";
import { print } from "./reply.ts";
import { statusLines } from "./views/status.ts";
import { onTerminal, screenHeight } from "./views/terminal.ts";

const REDRAW_MS = 1000;
const SETTLE_MS = 50;

/** A status without what changes by the mere passing of time. */
function essence({ at, daemon, stalls, ...rest }: Status): string {
  return JSON.stringify([rest, daemon.pid, stalls.map((stall) => [stall.code, stall.path, needsPerson(stall)])]);
}

/** A terminal is redrawn in place, so that ages tick. A pipe gets a new status only when something has happened. */
export async function watchStatus(flags: CommonValues, caller: Caller, height: () => number): Promise<never> {
  const watch = new FolderWatch(
    (name) => isHandoffName(name) || isBatchName(name) || /^(handoffd\.pid|tasks\.tsv|records\.json)$/.test(name),
  );
  for (let shown = ""; ;) {
    const context = openToRead(caller);
    watch.arm([...changingFolders(context.project), statePath(context.project.root, "daemon")]);
    const status = await readStatus(context, flags.role);
    if (onTerminal && !flags.json) {
      // A line that wrapped would scroll the screen, so wrapping is off while it is drawn.
      const lines = statusLines(status, screenHeight() - 1).map((line) => `\x1b[K${line}\n`);
      print(`\x1b[?7l\x1b[H${lines.join("")}\x1b[J\x1b[?7h`, true);
    } else if (essence(status) !== shown) {
      print(flags.json ? `${JSON.stringify(status)}\n` : linesToText([...statusLines(status, height()), ""]));
      shown = essence(status);
    }
    await watch.changed(REDRAW_MS);
    await sleep(SETTLE_MS);
  }
}
