import type { Place } from "../../project/mailbox.ts";
import { innerPlace } from "../../project/mailbox.ts";
import type { Worker } from "../../project/roles.ts";
import { placesOf } from "../../project/roles.ts";
import { batchName, copyName, fitName, isHandoffName, stemOf, takenName } from "../../protocol/names.ts";
import { exists } from "../../system/fs/read.ts";

/** A path in an inbox folder that replaces nothing, and sorts where `name` would. */
export function freeInboxPath(folder: string, name: string): string {
  for (let attempt = 1; ; attempt++) {
    const path = `${folder}/${isHandoffName(name) ? copyName(name, undefined, attempt) : attempt > 1 ? `${name}~${attempt}` : name}`;
    if (!exists(path)) return path;
  }
}

/** A path in an archive folder that replaces nothing, with `reserve` bytes of its name to spare. */
export function freeOriginalPath(folder: string, name: string, reserve: number = 0): string {
  let path = `${folder}/${fitName(stemOf(name), "", reserve)}`;
  for (let at = Date.now(); exists(path); at++) path = `${folder}/${takenName(name, at, reserve)}`;
  return path;
}

/** A new batch's place in process, under a name that no other batch of the role has. */
export function freeBatchPlace({ mailbox, role }: Worker): Place {
  const taken = (["inbox/completed", "inbox/in_process"] as const).flatMap((folder) => placesOf(role, folder));
  const now = Date.now();
  for (let number = 1; ; number++) {
    const name = batchName(now, number);
    const place = innerPlace(mailbox.place("inbox/in_process"), name);
    if (place && !taken.some(({ folder }) => exists(`${folder}/${name}`))) return place;
  }
}
