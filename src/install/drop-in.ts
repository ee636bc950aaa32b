import { dirname, relative } from "@std/path";
import { hasRoles } from "../project/discovery.ts";
import { CONF_PATH, isForgeHost, scriptsFolder, statePath } from "../project/layout.ts";
import { chooseProfile, upstreamScriptsOf } from "../project/profile-choice.ts";
import {
  loadProject,
  loadWritableProject,
  readConfig,
  readRoles,
  refuseOtherProtocol,
  refuseProblems,
} from "../project/project.ts";
import type { ProfileName } from "../protocol/profiles.ts";
import { upstreamDaemonPid } from "../store/daemon-info.ts";
import { isOurDaemonRunning, lockPath } from "../store/locks.ts";
import { freeInboxPath } from "../store/mail/free-paths.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { moveDurably, removeDurably, writeDurably } from "../system/fs/durable.ts";
import { withLock } from "../system/fs/lock.ts";
import { nameOf } from "../system/fs/paths.ts";
import { exists, isFolder, readText, statOf } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/run.ts";
import { recordSettings } from "./settings.ts";
import { ADDED_SCRIPT, EXECUTABLE, SCRIPT_NAMES, scriptFolders, shimTargets, shimText } from "./shims.ts";
import { hideShims, unhideScripts } from "./tracked-shims.ts";

export interface FileChange {
  action: "replace" | "add" | "update" | "restore" | "remove";
  path: string;
}

export interface DropIn {
  changes: FileChange[];
  profile?: ProfileName;
  upstreamDaemon?: number;
  notices: string[];
}

function requireScripts(root: string): void {
  if (isFolder(scriptsFolder(root))) return;
  const message = `${scriptsFolder(root)} does not exist, so there is nothing to replace. For a new project, run: swarmforge init`;
  throw new Failure("environment", "no-scripts", message);
}

/** A routed project has no routes.tsv until its first launch, but its scripts and its conf tell before that. */
function refuseRouted(root: string): void {
  const hasCards = /^\s*card\s/im.test(readText(`${root}/${CONF_PATH}`) ?? "");
  refuseOtherProtocol(root, hasCards ? `${root}/${CONF_PATH}` : [`${scriptsFolder(root)}/card_type.bb`].find(exists));
}

/** Two of these at once could each take the other's file for an original. A dry run writes nothing, not even a lock. */
function alone<T>(root: string, dryRun: boolean, action: () => T): Promise<T> {
  return dryRun ? Promise.resolve(action()) : withLock(lockPath(root, "install"), "exclusive", action);
}

function savedFolder(root: string, folder: string): string {
  return `${statePath(root, "installed")}/${encodeURIComponent(relative(root, folder)).replace(/^\./, "%2E")}`;
}

function profileMark(root: string): string {
  return `${statePath(root, "installed")}/recorded-profile`;
}

function copyFile(from: string, to: string): void {
  writeDurably(to, readText(from) ?? "", (statOf(from)?.mode ?? EXECUTABLE) & 0o777);
}

/** Each original is saved before its shim takes its place, so this can stop anywhere and be run again. */
export async function install(checkout: Checkout, wanted: ProfileName | undefined, dryRun: boolean): Promise<DropIn> {
  const { folder: root, env } = checkout;
  refuseRouted(root);
  refuseProblems(statePath(root, "config"), readConfig(root).problems);
  const workers = hasRoles(root) ? loadWritableProject(root, env).workers : [];
  requireScripts(root);
  const worktrees = workers.map(({ worktree }) => worktree);
  const upstreamDaemon = await upstreamDaemonPid(root);
  return alone(root, dryRun, () => {
    const { config } = readConfig(root);
    const [detected] = chooseProfile({ env, config, rows: readRoles(root).rows, scripts: upstreamScriptsOf(root) });
    const profile = wanted ?? config.profile ?? detected.name;
    if (!dryRun) {
      hideShims(root, worktrees, env, true);
      if (!config.profile) writeDurably(profileMark(root), "");
      recordSettings(root, { profile });
    }
    return { changes: placeShims(root, scriptFolders(root, worktrees), dryRun), profile, upstreamDaemon, notices: [] };
  });
}

function placeShims(root: string, folders: string[], dryRun: boolean): FileChange[] {
  const changes: FileChange[] = [];
  for (const folder of folders) {
    for (const script of Object.keys(SCRIPT_NAMES)) {
      const [path, text] = [`${folder}/${script}`, shimText(script)];
      const action = !exists(path) ? "add" : shimTargets(path) ? "update" : "replace";
      if (action === "add" ? script !== ADDED_SCRIPT : readText(path) === text) continue;
      changes.push({ action, path });
      if (dryRun) continue;
      if (action === "replace") saveOriginal(path, savedFolder(root, folder), script);
      writeDurably(path, text, EXECUTABLE);
    }
  }

  return changes;
}

function saveOriginal(path: string, folder: string, script: string): void {
  const saved = `${folder}/${script}`;
  // Upstream was updated, or the script edited, since the last install. The older original is kept too.
  if (exists(saved) && readText(saved) !== readText(path))
    moveDurably(saved, freeInboxPath(`${folder}/earlier`, script));
  copyFile(path, saved);
}

/** The way back is open whatever state the project is in, so it relies on none of its tables. */
export function uninstall({ folder: root, env }: Checkout, dryRun: boolean): Promise<DropIn> {
  requireScripts(root);
  const workers = bestEffort(() => loadProject(root, env).workers) ?? [];
  const folders = scriptFolders(
    root,
    workers.map(({ worktree }) => worktree),
  );
  return alone(root, dryRun, () => {
    const changes = restoreScripts(root, folders, dryRun);
    if (!dryRun) {
      forgetInstall(root, folders);
      unhideScripts(root, folders, env);
    }
    const notices = isOurDaemonRunning(root)
      ? ["swarmforge's daemon still runs. Relaunch the swarm, or run: swarmforge stop"]
      : [];
    return { changes, notices };
  });
}

function noOriginal(root: string, path: string): Failure {
  const host = dirname(dirname(root));
  const advice =
    nameOf(dirname(root)) === "projects" && isForgeHost(host)
      ? `This project got its shims from the forge at ${host}. Run swarmforge uninstall there, then open this project again.`
      : "Get upstream's scripts again, from git or with get-swarm-forge.";
  return new Failure("refused", "no-original", `No original of ${path} was saved in this checkout. ${advice}`);
}

/** A worktree that got its shims from the launcher has no originals of its own, and gets the root's. */
function restoreScripts(root: string, folders: string[], dryRun: boolean): FileChange[] {
  const rootSaved = savedFolder(root, folders[0] ?? root);
  const changes: FileChange[] = [];
  for (const folder of folders) {
    for (const script of Object.keys(SCRIPT_NAMES).filter((name) => shimTargets(`${folder}/${name}`))) {
      const path = `${folder}/${script}`;
      const saved = [savedFolder(root, folder), rootSaved].map((place) => `${place}/${script}`).find(exists);
      if (!saved && script !== ADDED_SCRIPT) throw noOriginal(root, path);
      changes.push({ action: saved ? "restore" : "remove", path });
      if (dryRun) continue;
      if (saved) copyFile(saved, path);
      else removeDurably(path);
    }
  }
  return changes;
}

function forgetInstall(root: string, folders: string[]): void {
  if (exists(profileMark(root)) && bestEffort(() => readConfig(root).problems.length) === 0) {
    recordSettings(root, { profile: undefined });
    if (Object.keys(readConfig(root).config).length === 0) removeDurably(statePath(root, "config"));
    removeDurably(profileMark(root));
  }
  for (const folder of folders) {
    const saved = savedFolder(root, folder);
    // A saved file goes only if it is back in its place.
    for (const script of Object.keys(SCRIPT_NAMES)) {
      if (readText(`${saved}/${script}`) === readText(`${folder}/${script}`)) removeDurably(`${saved}/${script}`);
    }
    removeDurably(saved);
  }
  removeDurably(statePath(root, "installed"));
}
