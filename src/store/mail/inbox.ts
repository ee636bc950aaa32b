import type { Role } from "../../project/project.ts";
import { recipientsOf } from "../../protocol/fields.ts";
import { header } from "../../protocol/handoff.ts";
import { EXTENSION, isBatchName, isHandoffName, withoutAttempt } from "../../protocol/names.ts";
import { Failure } from "../../system/failure.ts";
import { listNames } from "../../system/fs/read.ts";
import { handoffsIn, isFolder, type Mail, nameOf, orderKey, readSoundMail } from "./mail.ts";

/** In a shared mailbox the name's suffix decides, else the headers. What names none of its roles is anyone's. */
export function belongsTo(role: Role, path: string): boolean {
  if (role.housemates.length === 0) return true;
  const residents = [role.name, ...role.housemates];
  const name = withoutAttempt(path);
  const [bySuffix] = residents
    .filter((resident) => name.endsWith(`_for_${resident}${EXTENSION}`))
    .sort((a, b) => b.length - a.length);
  if (bySuffix) return bySuffix === role.name;
  const [mail] = readSoundMail([path]);
  const named = mail ? [header(mail.handoff, "recipient") ?? "", ...recipientsOf(mail.handoff)] : [];
  return (named.find((candidate) => residents.includes(candidate)) ?? role.name) === role.name;
}

/** The names of the role's unclaimed mail, unsorted. */
export function waitingNames(role: Role): string[] {
  const folder = role.mailbox.folder("inbox/new");
  const names = listNames(folder).filter(isHandoffName);
  return role.housemates.length === 0 ? names : names.filter((name) => belongsTo(role, `${folder}/${name}`));
}

/** One claim's worth of mail in `in_process/`: a file, or a batch folder. */
export interface Work {
  path: string;
  isBatch: boolean;
  /** Its handoff files, in name order. */
  files: string[];
}

/** Single files first, then batches, empty ones included. More than one with files is an ambiguous state. */
export function workInProcess(role: Role): Work[] {
  const folder = role.mailbox.folder("inbox/in_process");
  const work: Work[] = [];
  for (const name of listNames(folder).sort()) {
    const path = `${folder}/${name}`;
    if (isHandoffName(name)) work.push({ path, isBatch: false, files: [path] });
    else if (isBatchName(name) && isFolder(path)) work.push({ path, isBatch: true, files: handoffsIn(path) });
  }
  const owned = work.filter(({ files: [first] }) => first === undefined || belongsTo(role, first));
  return owned.sort((a, b) => Number(a.isBatch) - Number(b.isBatch));
}

export function currentWork(role: Role): Work[] {
  return workInProcess(role).filter((work) => work.files.length > 0);
}

export function itemsOf(work: Work | undefined): Mail[] {
  return readSoundMail(work?.files ?? []);
}

export function describeAmbiguity(all: Work[]): string {
  const batches = all.filter((work) => work.isBatch).length;
  if (batches === 0) return "multiple tasks are in process.";
  return batches === all.length ? "multiple batches are in process." : "both task and batch work are in process.";
}

/** Upstream's refusals: a token line, then one line for each offender. */
export function stateFailure(token: string, text: string, paths: string[], advice?: string): Failure {
  const lines = [`${token}: ${text}`, ...paths.map((path) => `- ${path}`), ...(advice ? [advice] : [])];
  return new Failure("refused", token, lines.join("\n"), { paths });
}

export function soleWork(all: Work[]): Work | undefined {
  if (all.length <= 1) return all[0];
  const advice = "To keep the oldest and return the others to new/, run: swarmforge doctor --fix";
  throw stateFailure(
    "AMBIGUOUS_TASK_STATE",
    describeAmbiguity(all),
    all.map((work) => work.path),
    advice,
  );
}

export function workName(work: Pick<Work, "path">): string {
  return nameOf(work.path);
}

/** The next of these names in the role's `new/`. It takes one pass: sorting 10,000 would cost more than the rest of a claim. */
export function firstInOrder(role: Role, names: string[]): string | undefined {
  let [first, firstKey] = [names[0], "\uffff"];
  for (const name of names) {
    // The usual name is its own key, and this test for it is cheaper than a pattern.
    const key = name[2] === "_" && name < ":" ? name : orderKey(role.mailbox.folder("inbox/new"), name);
    if (key < firstKey) [first, firstKey] = [name, key];
  }
  return first;
}
