import { openToRead } from "../app/open.ts";
import type { Caller } from "../project/discovery.ts";
import { changingFolders } from "../project/project.ts";
import type { LogEvent } from "../report/log.ts";
import { eventKey, readLog, tallyOf } from "../report/log.ts";
import { sleep } from "../system/clock.ts";
import { FolderWatch } from "../system/fs/watch.ts";
import { linesToText } from "../text/lines.ts";
import type { CommonValues } from "./command.ts";
import { print } from "./reply.ts";
import { stopSignal } from "./stop-signal.ts";
import { eventLine, tallyLine } from "./views/log.ts";

const RESCAN_MS = 2000;
const SETTLE_MS = 50;

/** Prints events as they happen, and the tally once it is interrupted. */
export async function followLog(
  flags: CommonValues,
  caller: Caller,
  since: number | undefined,
  role: string | undefined,
): Promise<void> {
  const signal = stopSignal();
  const watch = new FolderWatch((name) => !name.endsWith(".tmp"), signal);
  const shown = new Map<string, LogEvent>();
  for (let changedSince = since; !signal.aborted;) {
    const { project } = openToRead(caller);
    watch.arm(changingFolders(project));
    const lookedAt = Date.now();
    const fresh = readLog(project, since, role, changedSince).filter((event) => !shown.has(eventKey(event)));
    for (const event of fresh) shown.set(eventKey(event), event);
    print(
      linesToText(fresh.map((event) => (flags.json ? JSON.stringify(event) : eventLine(event, project)))),
      !flags.json,
    );
    changedSince = lookedAt;
    await watch.changed(RESCAN_MS);
    await sleep(SETTLE_MS);
  }
  watch.close();
  const tally = tallyOf([...shown.values()]);
  print(`${flags.json ? JSON.stringify({ tally }) : tallyLine(tally)}\n`, !flags.json);
}
