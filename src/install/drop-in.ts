import { relative } from "@std/path";
import { scriptsFolder, statePath } from "../project/layout.ts";
import { chooseProfile, upstreamScriptsOf } from "../project/profile-choice.ts";
import { loadWritableProject, readConfig, readRoles, refuseOtherProtocol, refuseProblems } from "../project/project.ts";
import type { ProfileName } from "../protocol/profiles.ts";
import { upstreamDaemonPid } from "../store/daemon-state.ts";
import { isOurDaemonRunning } from "../store/locks.ts";
import { freeInboxPath } from "../store/mail/free-paths.ts";
import type { Environment } from "../system/child.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { moveDurably, removeDurably, writeDurably } from "../system/fs/durable.ts";
import { exists, isFolder, listNames, readText, realPath, statOf } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/git.ts";
import { queryGit } from "../system/git/git.ts";
import { gitFolderOf } from "../system/git/layout.ts";
import { excludeState, recordProfile } from "./settings.ts";
import { EXECUTABLE, SCRIPT_NAMES, shimTargets, shimText } from "./shims.ts";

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

/** July's payloads name this script, which upstream never shipped. */
const ADDED = "merge_and_process";

/** The root's scripts folder, then each worktree's copy. */
export function scriptFolders(root: string, worktrees: string[]): string[] {
  const all = [
    root,
    ...worktrees,
    ...listNames(`${root}/.worktrees`)
      .sort()
      .map((name) => `${root}/.worktrees/${name}`),
  ];
  return [...new Set(all.map(scriptsFolder).filter(isFolder).map(realPath))];
}

function foldersToChange(root: string, env: Environment): string[] {
  refuseOtherProtocol(root);
  refuseProblems(statePath(root, "config"), readConfig(root).problems);
  const workers = exists(statePath(root, "roles")) ? loadWritableProject(root, env).workers : [];
  if (isFolder(scriptsFolder(root)))
    return scriptFolders(
      root,
      workers.map(({ worktree }) => worktree),
    );
  const message = `${scriptsFolder(root)} does not exist, so there is nothing to replace. For a new project, run: swarmforge init`;
  throw new Failure("environment", "no-scripts", message);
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
  const folders = foldersToChange(root, env);
  const { config } = readConfig(root);
  const recorded = config.profile;
  const [detected] = chooseProfile({ env, config, rows: readRoles(root).rows, scripts: upstreamScriptsOf(root) });
  const profile = wanted ?? recorded ?? detected.name;
  const gitFolder = gitFolderOf(root);
  if (!dryRun) {
    if (gitFolder) excludeState(gitFolder);
    if (!recorded) writeDurably(profileMark(root), "");
    recordProfile(root, profile);
  }

  const changes: FileChange[] = [];
  for (const folder of folders) {
    for (const script of Object.keys(SCRIPT_NAMES)) {
      const [path, text] = [`${folder}/${script}`, shimText(script)];
      const action = !exists(path) ? "add" : shimTargets(path) ? "update" : "replace";
      if (action === "add" ? script !== ADDED : readText(path) === text) continue;
      changes.push({ action, path });
      if (dryRun) continue;
      if (action === "replace") saveOriginal(path, savedFolder(root, folder), script);
      writeDurably(path, text, EXECUTABLE);
    }
  }

  const isTracked = gitFolder && bestEffort(() => queryGit(checkout, ["ls-files", "--", "swarmforge/scripts"]).stdout);
  const notices = isTracked
    ? ["swarmforge/scripts is tracked by git, so a hard reset undoes the shims. Run install again after one."]
    : [];
  return { changes, profile, upstreamDaemon: await upstreamDaemonPid(root), notices };
}

function saveOriginal(path: string, folder: string, script: string): void {
  const saved = `${folder}/${script}`;
  // Upstream was updated, or the script edited, since the last install. The older original is kept too.
  if (exists(saved) && readText(saved) !== readText(path))
    moveDurably(saved, freeInboxPath(`${folder}/earlier`, script));
  copyFile(path, saved);
}

/** A worktree that got its shims from the launcher has no originals of its own, and gets the root's. */
export function uninstall({ folder: root, env }: Checkout, dryRun: boolean): DropIn {
  const folders = foldersToChange(root, env);
  const rootSaved = savedFolder(root, folders[0] ?? root);
  const changes: FileChange[] = [];
  for (const folder of folders) {
    for (const script of Object.keys(SCRIPT_NAMES).filter((name) => shimTargets(`${folder}/${name}`))) {
      const path = `${folder}/${script}`;
      const saved = [savedFolder(root, folder), rootSaved].map((place) => `${place}/${script}`).find(exists);
      if (!saved && script !== ADDED) {
        const message = `No original of ${path} was saved in this checkout. Get upstream's scripts again, from git or with get-swarm-forge.`;
        throw new Failure("refused", "no-original", message);
      }
      changes.push({ action: saved ? "restore" : "remove", path });
      if (dryRun) continue;
      if (saved) copyFile(saved, path);
      else removeDurably(path);
    }
  }
  if (!dryRun) forgetInstall(root, folders);
  const notices = isOurDaemonRunning(root)
    ? ["swarmforge's daemon still runs. Relaunch the swarm, or run: swarmforge stop"]
    : [];
  return { changes, notices };
}

function forgetInstall(root: string, folders: string[]): void {
  if (exists(profileMark(root))) {
    recordProfile(root, undefined);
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
