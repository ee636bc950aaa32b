// Changes to several files that must all happen. The steps are saved first; whoever next locks the queue finishes them.

import { statePath } from "../../project/layout.ts";
import { bestEffort, errorMessage, Failure } from "../../system/failure.ts";
import { removeDurably, writeDurably } from "../../system/fs/durable.ts";
import { exists, listNames, MIB, readText, statOf } from "../../system/fs/read.ts";
import { quoted } from "../../text/wording.ts";
import { isStep, type Step, takeStep, takeSteps } from "./steps.ts";

const FORMAT = 1;

interface Entry {
  format: typeof FORMAT;
  /** So that a copy of the project finishes the steps in its own folders. */
  root: string;
  steps: Step[];
}

/** JSON drops undefined, which in a step's `set` means "remove this header". */
function save(path: string, entry: Entry): void {
  const withNulls = (set: object): object =>
    Object.fromEntries(Object.entries(set).map(([name, value]) => [name, value ?? null]));
  const steps = entry.steps.map((step) => ("set" in step && step.set ? { ...step, set: withNulls(step.set) } : step));
  writeDurably(path, JSON.stringify({ ...entry, steps }));
}

/** Taking the known steps of an entry that a later version wrote would leave half a change. */
function faultOf(entry: Partial<Entry> | null): string | undefined {
  if (entry?.format !== FORMAT) return `has format ${entry?.format}, and this version reads ${FORMAT}`;
  if (!Array.isArray(entry.steps) || typeof entry.root !== "string") return "has no list of steps";
  const odd = entry.steps.findIndex((step) => !isStep(step));
  return odd < 0 ? undefined : `has a step, ${quoted(`${entry.steps[odd]?.do}`)}, that this version cannot take`;
}

function load(path: string, root: string): Entry {
  const entry: Entry = JSON.parse(readText(path, 64 * MIB) ?? "");
  const fault = faultOf(entry);
  if (fault) throw new Error(`${path} ${fault}. Finish it with the swarmforge that wrote it`);
  const here = (file: string): string =>
    file.startsWith(`${entry.root}/`) ? root + file.slice(entry.root.length) : file;
  for (const step of entry.steps) {
    if ("path" in step) step.path = here(step.path);
    if ("to" in step) step.to = here(step.to);
    if ("paths" in step) step.paths = step.paths.map(here);
    if ("set" in step && step.set) {
      step.set = Object.fromEntries(Object.entries(step.set).map(([name, value]) => [name, value ?? undefined]));
    }
  }
  return { ...entry, root };
}

function finish(path: string, entry: Entry): void {
  for (const [index, step] of entry.steps.entries()) {
    try {
      takeStep(entry.root, step);
    } catch (error) {
      // Other work goes on while this step fails, and the steps before it must not be taken again on top of that.
      if (index > 0) bestEffort(() => save(path, { ...entry, steps: entry.steps.slice(index) }));
      throw error;
    }
  }
  removeDurably(path);
}

/** Takes all the steps or none, whatever happens to this process. Call with the queue locked. */
export function takeAllOrNone(root: string, steps: Step[]): void {
  if (steps.length <= 1) {
    takeSteps(root, steps);
    return;
  }
  let path: string;
  let at = Date.now();
  do path = `${statePath(root, "journal")}/${at++}.json`;
  while (exists(path));
  const entry: Entry = { format: FORMAT, root, steps };
  try {
    save(path, entry);
    finish(path, entry);
  } catch (error) {
    if (!exists(path)) throw error;
    throw new Failure(
      "environment",
      "unfinished",
      `The change is recorded but not finished: ${errorMessage(error)}. Do not repeat it: once that is put right, the daemon or the next command finishes it.`,
    );
  }
}

export function unfinishedEntries(root: string): string[] {
  const folder = statePath(root, "journal");
  const names = statOf(folder) ? listNames(folder) : [];
  return names
    .filter((name) => name.endsWith(".json"))
    .sort()
    .map((name) => `${folder}/${name}`);
}

/** Finishes what killed commands began. Gives the entries that still cannot be finished. */
export function recover(root: string): { path: string; reason: string }[] {
  return unfinishedEntries(root).flatMap((path) => {
    try {
      finish(path, load(path, root));
      return [];
    } catch (error) {
      return [{ path, reason: errorMessage(error) }];
    }
  });
}

/** Every path that an unfinished entry is yet to touch. */
export function pathsInFlux(root: string): Set<string> {
  const steps = unfinishedEntries(root).flatMap((path) => bestEffort(() => load(path, root).steps) ?? []);
  return new Set(
    steps.flatMap((step) =>
      "paths" in step ? step.paths : "to" in step ? [step.path, step.to] : "path" in step ? [step.path] : [],
    ),
  );
}
