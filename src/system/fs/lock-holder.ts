import { readFileSync } from "node:fs";
import { oneLine } from "../../text/wording.ts";
import { bestEffort } from "../failure.ts";
import { exists, statOf } from "./read.ts";

/** The process that has a lock on this file, in words. Only Linux tells. */
export function lockHolder(path: string): string | undefined {
  return bestEffort(() => {
    const pattern = new RegExp(`^\\d+: \\w+ +\\w+ +\\w+ +(\\d+) \\w+:\\w+:${statOf(path)?.ino} `, "m");
    const pid = pattern.exec(readFileSync("/proc/locks", "utf8"))?.[1];
    if (pid === undefined) return undefined;
    if (!exists(`/proc/${pid}`)) return `a child of pid ${pid}, which has ended`;
    const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
    const isSuspended = /\) [Tt] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return `pid ${pid} (${oneLine(command.slice(0, 200))})${isSuspended ? ", which is suspended" : ""}`;
  });
}
