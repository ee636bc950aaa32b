import { withHeaders } from "../../protocol/handoff.ts";
import type { HeaderValues } from "../../protocol/headers.ts";
import type { TaskChange } from "../../protocol/tasks/tasks.ts";
import {
  move,
  type NewContent,
  removeDurably,
  replaceFiles,
  syncFoldersOf,
  writeDurably,
} from "../../system/fs/durable.ts";
import { folderOf, nameOf } from "../../system/fs/paths.ts";
import { exists } from "../../system/fs/read.ts";
import { type CardChange, changeCards } from "../board.ts";
import { freeInboxPath } from "../mail/free-paths.ts";
import type { Mail } from "../mail/mail.ts";
import { hasSameText, looseFile, modeOf, readMail } from "../mail/mail.ts";
import { offer } from "../mail/vouchers.ts";
import { changeTasks } from "../tasks.ts";

/** A durable change to the queue. Taking a step that was already taken changes nothing more. */
export type Step =
  | { do: "offer"; path: string; text: string }
  | { do: "write"; path: string; text: string }
  | { do: "stamp"; paths: string[]; set: HeaderValues }
  | { do: "move"; path: string; to: string; set?: HeaderValues }
  | { do: "remove"; path: string }
  | { do: "cards"; changes: CardChange[] }
  | { do: "tasks"; changes: TaskChange[] };

/** The fields that each kind of step needs, with their `typeof`. */
const STEP_FIELDS: Record<Step["do"], Record<string, "string" | "object">> = {
  offer: { path: "string", text: "string" },
  write: { path: "string", text: "string" },
  stamp: { paths: "object", set: "object" },
  move: { path: "string", to: "string" },
  remove: { path: "string" },
  cards: { changes: "object" },
  tasks: { changes: "object" },
};

/** For steps that were read back from the journal. */
export function isStep(value: unknown): value is Step {
  const step: Record<string, unknown> = { ...(value as object) };
  const fields = Object.hasOwn(STEP_FIELDS, `${step.do}`) && STEP_FIELDS[step.do as Step["do"]];
  return fields && Object.entries(fields).every(([name, type]) => step[name] !== null && typeof step[name] === type);
}

export function stamped(mail: Mail<unknown>, set: Record<string, string | undefined>): NewContent {
  return { path: mail.path, text: withHeaders(mail.handoff, set), mode: modeOf(mail) };
}

/** A file that is gone or is no handoff has no headers to set. Gives the paths that were rewritten. */
function stamp(paths: string[], set: HeaderValues): string[] {
  const contents = paths.flatMap((path) => {
    const mail = readMail(looseFile(path));
    return mail && mail.defect === undefined ? [stamped(mail, set)] : [];
  });
  replaceFiles(contents);
  return contents.map(({ path }) => path);
}

export function takeStep(root: string, step: Step): void {
  if (step.do === "offer") {
    if (exists(step.path)) syncFoldersOf([step.path]);
    else offer(step.path, step.text);
  } else if (step.do === "write") {
    writeDurably(step.path, step.text);
  } else if (step.do === "stamp") {
    syncFoldersOf(stamp(step.paths, step.set));
  } else if (step.do === "move") {
    if (exists(step.path)) {
      if (step.set) stamp([step.path], step.set);
      // The same bytes are what an interrupted move between file systems leaves. Anything else there must stay.
      const isFree = !exists(step.to) || hasSameText(step.path, step.to);
      move(step.path, isFree ? step.to : freeInboxPath(folderOf(step.to), nameOf(step.to)));
    }
    // Also when it had moved already: the process that moved it may have died before this.
    syncFoldersOf([step.to, step.path].filter((path) => exists(folderOf(path))));
  } else if (step.do === "remove") {
    removeDurably(step.path);
  } else if (step.do === "cards") {
    changeCards(root, step.changes);
  } else {
    changeTasks(root, step.changes);
  }
}

/** For steps whose order alone keeps the queue whole, wherever they stop. Others need the journal. */
export function takeSteps(root: string, steps: Step[]): void {
  for (const step of steps) takeStep(root, step);
}
