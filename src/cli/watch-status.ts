import { openToRead } from "../app/open.ts";
import type { Caller } from "../project/discovery.ts";
import { statePath } from "../project/layout.ts";
import { mailFolders } from "../project/mailbox.ts";
import { isBatchName, isHandoffName } from "../protocol/names.ts";
import { readStatus, type Status } from "../report/status/status.ts";
import { sleep } from "../system/clock.ts";
import { FolderWatch } from "../system/fs/watch.ts";
import { linesToText } from "../text/lines.ts";
import type { CommonValues } from "./command.ts";
import { print } from "./reply.ts";
import { statusLines } from "./views/status.ts";
import { onTerminal, paint } from "./views/terminal.ts";

const REDRAW_MS = 1000;
const SETTLE_MS = 50;

/** A status without what changes by the mere passing of time. */
function essence({ at, daemon, stalls, ...rest }: Status): string {
  return JSON.stringify([rest, daemon.pid, stalls.map(({ code, path }) => [code, path])]);
}

/** A terminal is redrawn in place, so that ages tick. A pipe gets a new status only when something has happened. */
export async function watchStatus(flags: CommonValues, caller: Caller): Promise<never> {
  const watch = new FolderWatch((name) => isHandoffName(name) || isBatchName(name) || name === "handoffd.pid");
  for (let shown = ""; ; ) {
    const context = openToRead(caller);
    const { root, mailboxes } = context.project;
    const names = mailFolders(({ isLive, state }) => isLive || state === "failed");
    watch.arm([
      ...names.flatMap((name) => mailboxes.map((mailbox) => mailbox.folder(name))),
      statePath(root, "daemon"),
    ]);
    const status = await readStatus(context);
    if (onTerminal && !flags.json) {
      const lines = [...statusLines(status), "", paint("dim", "Ctrl-C ends this.")].slice(
        0,
        Math.max((process.stdout.rows || 24) - 1, 1),
      );
      print(`\x1b[H${lines.map((line) => `\x1b[K${line}\n`).join("")}\x1b[J`, true);
    } else if (essence(status) !== shown) {
      print(flags.json ? `${JSON.stringify(status)}\n` : linesToText([...statusLines(status), ""]));
      shown = essence(status);
    }
    await watch.changed(REDRAW_MS);
    await sleep(SETTLE_MS);
  }
}
