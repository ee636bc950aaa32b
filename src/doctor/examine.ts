import { lstatSync } from "node:fs";
import type { Project } from "../project/project.ts";
import { splitRecipients } from "../protocol/fields.ts";
import { findNamed } from "../protocol/formats/roles-tsv.ts";
import { trueOrAbsent } from "../protocol/json.ts";
import { isBatchName, isHandoffName } from "../protocol/names.ts";
import { Tasks } from "../protocol/tasks/tasks.ts";
import { readLiveState } from "../report/status/live-state.ts";
import { findStalls } from "../report/status/stalls.ts";
import { readTaskReport } from "../report/status/task-state.ts";
import { pathsInFlux } from "../store/journal/journal.ts";
import { readTasks } from "../store/tasks.ts";
import { sleep } from "../system/clock.ts";
import { bestEffort } from "../system/failure.ts";
import { nameOf } from "../system/fs/paths.ts";
import { STILL_MS } from "../system/fs/stillness.ts";
import type { Checkout } from "../system/git/run.ts";
import { checkConfiguration, checkWorktrees } from "./checks/configuration.ts";
import { checkCopies } from "./checks/copies.ts";
import { checkPhantoms } from "./checks/phantoms.ts";
import { checkFileSystem, checkGit, unlessGitFails } from "./checks/platform.ts";
import { takeSnapshot } from "./checks/snapshot.ts";
import { checkBoard, checkCommits, checkTrails } from "./checks/tasks.ts";
import { checkTree } from "./checks/tree.ts";
import { CODES } from "./codes.ts";
import { type Finding, finding } from "./finding.ts";

export interface Examination {
  project?: Project;
  findings: Finding[];
  files: number;
}

export type OnProgress = ((files: number) => void) | undefined;

async function lookOnce(checkout: Checkout, onProgress: OnProgress): Promise<Examination> {
  const { project, findings: configuration } = checkConfiguration(checkout);
  if (!project) return { findings: configuration, files: 0 };
  const [{ root }, context] = [project, { project, env: checkout.env }];
  const live = await readLiveState(context);
  const ofGit = checkGit(context);
  // Once is enough to say that git does not work.
  const askingGit = (check: () => Finding[]): Finding[] =>
    ofGit.some(({ code }) => code === "git-failed") ? [] : unlessGitFails(root, check);
  const snapshot = takeSnapshot(project, onProgress);
  // A machine that has joined has only working copies, and a part of the board.
  const isHome = !project.placement.joined;
  // This one goes first, as it withdraws the per-file findings that it explains.
  const copies = isHome ? checkCopies(project, snapshot) : [];
  const addressed = new Set(
    [...new Set(snapshot.entries.map(({ to }) => to))].flatMap((to = "") => splitRecipients(to)),
  );
  const inFlux = bestEffort(() => pathsInFlux(root)) ?? new Set();
  const tree = checkTree(project, snapshot, live.daemon);
  const explained = new Set(tree.map(({ path }) => path));
  const tasks = bestEffort(() => readTasks(root)) ?? new Tasks([], () => undefined);
  const mail = [
    ...snapshot.unreadable.filter(({ path }) => !explained.has(path)),
    ...snapshot.entries.flatMap(({ findings }) => findings ?? []),
    ...copies,
    ...askingGit(() => checkCommits(context, snapshot, new Set(copies.map(({ path }) => path)))),
    ...(isHome ? [...checkBoard(project, snapshot, tasks), ...checkTrails(project, snapshot, tasks)] : []),
    ...tree,
    ...askingGit(() => checkPhantoms(context)),
  ];
  const isExplained = [...ofGit, ...mail].some(({ code }) =>
    ["git-failed", "unreadable", "board-row-broken"].includes(code),
  );
  const ofTasks = (await readTaskReport(context, live, true)).stalls.filter(
    ({ code }) => code !== "unreadable" || !isExplained,
  );
  const stalls = [...findStalls(live), ...ofTasks].map(({ code, role, worker, machine, path, message, fix, idle }) =>
    finding(code, path, message, {
      fix,
      worker: findNamed(project.workers, worker ?? role),
      // What another machine reports can be repaired only there.
      manual: trueOrAbsent(machine !== undefined),
      ...(idle ? { severity: "info" } : {}),
    }),
  );
  const findings = [
    ...configuration,
    ...ofGit,
    ...(await checkFileSystem(project)),
    ...askingGit(() => checkWorktrees(context, addressed)),
    ...mail.filter(({ path }) => !inFlux.has(path)),
    ...stalls,
  ];
  return { project, findings, files: snapshot.entries.length };
}

/** Whether a command at work could have caused it by moving or writing a file while it was read. */
function canBeFleeting({ code, severity }: Finding): boolean {
  return (
    severity !== "info" &&
    CODES[code].subject !== "Configuration" &&
    CODES[code].subject !== "Progress" &&
    code !== "delivery-failed"
  );
}

/** A path that is gone has changed, but only if it was seen: a missing counter or folder never was. */
function changedSince(project: Project | undefined, paths: string[], at: number): boolean {
  const mayBeMissing = (path: string): boolean =>
    project?.mailboxes.some((mailbox) => path === mailbox.sequence || mailbox.standardFolders.includes(path)) ?? false;
  return paths.some((path) => {
    const stats = bestEffort(() => lstatSync(path));
    return stats ? stats.ctimeMs >= at : !mayBeMissing(path) && !path.includes("\ufffd");
  });
}

const keyOf = ({ code, path, message }: Finding): string => `${code} ${path} ${message}`;

/** Looks without any lock. If a finding concerns files that have just changed, it must hold in a second look too. */
export async function examine(checkout: Checkout, onProgress: OnProgress): Promise<Examination> {
  const started = Date.now();
  const first = await lookOnce(checkout, onProgress);
  const isFresh = (item: Finding): boolean =>
    canBeFleeting(item) && changedSince(first.project, [item.path, ...(item.about ?? [])], started - STILL_MS);
  if (!first.findings.some(isFresh)) return first;

  const looked = Date.now();
  await sleep(STILL_MS);
  const second = await lookOnce(checkout, onProgress);
  const earlier = new Set(first.findings.map(keyOf));
  const isGrowing = ({ path }: Finding): boolean =>
    (isHandoffName(path) || isBatchName(nameOf(path))) && changedSince(second.project, [path], looked + 1);
  return {
    ...second,
    findings: second.findings.filter((item) => !canBeFleeting(item) || (earlier.has(keyOf(item)) && !isGrowing(item))),
  };
}
