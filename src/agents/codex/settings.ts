// What we set in Codex's configuration. An override replaces the user's value, so theirs is read and carried into it.

import { dirname, resolve } from "@std/path";
import { parse } from "deno-std/toml/parse.js";
import { bestEffort } from "../../system/failure.ts";
import { exists, readText } from "../../system/fs/read.ts";
import type { LaunchRequest } from "../adapter.ts";
import type { Option } from "./options.ts";
import { bypassesSandbox, valuesOf } from "./options.ts";

const PROFILE = "swarmforge";

interface Config {
  developer_instructions?: string;
  default_permissions?: string;
  sandbox_mode?: string;
  sandbox_workspace_write?: { network_access?: boolean; writable_roots?: string[] };
}

export interface Settings {
  /** As `-c` flags. */
  flags: string[];
  /** The permission profile that is to be in force, unless the conf has chosen a sandbox mode. */
  profile?: string;
  /** What is left of the conf's arguments. They go after `flags`, and so override them. */
  options: Option[];
}

/** Codex itself says what is wrong with a file that it cannot read. */
function configIn(path: string): Config {
  return bestEffort(() => parse(readText(path) ?? "")) ?? {};
}

/** As in Codex, a value that is not TOML is a string. */
function configFrom(override: string): Config {
  const asString = override.replace(/=(.*)/s, (_, value: string) => `=${tomlOf(value)}`);
  return bestEffort(() => parse(override)) ?? bestEffort(() => parse(asString)) ?? {};
}

function merged(layers: Config[]): Config {
  const workspace = Object.assign({}, ...layers.map((layer) => layer.sandbox_workspace_write));
  return Object.assign({}, ...layers, { sandbox_workspace_write: workspace });
}

function tomlOf(value: unknown): string {
  if (typeof value !== "object") return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  const pairs = Object.entries({ ...value }).map(([key, item]) => `${tomlOf(key)}=${tomlOf(item)}`);
  return `{${pairs.join(",")}}`;
}

/** Unlike `--add-dir`, a profile can keep a path read-only inside a folder that is writable. */
function profileFor(request: LaunchRequest, options: Option[], config: Config): object {
  const { worker, writableFolders, protectedPaths } = request;
  const { network_access, writable_roots = [] } = config.sandbox_workspace_write ?? {};
  const added = [writable_roots, valuesOf(options, "--add-dir")].flat();
  const writable = [worker.worktree, ...writableFolders, ...added].map((path) =>
    path.startsWith("~/") ? path : resolve(worker.worktree, path),
  );
  // While a command runs, Codex puts an empty file in place of a missing path, and git could then add no worktree.
  const readOnly = protectedPaths.filter((path) => exists(path) || !path.endsWith("worktrees"));
  // A folder between the two could be renamed and replaced, unless it is an entry too, and so a mount point.
  const between = readOnly
    .map((path) => dirname(path))
    .filter((folder) => writable.some((top) => folder.startsWith(`${top}/`)));
  return {
    extends: config.default_permissions?.match(/^[^:].*/)?.[0] ?? ":workspace",
    filesystem: Object.fromEntries([
      ...[...writable, ...between].map((path) => [path, "write"]),
      ...readOnly.map((path) => [path, "read"]),
    ]),
    ...(network_access === true && { network: { enabled: true } }),
  };
}

export function settingsFor(request: LaunchRequest, options: Option[]): Settings {
  const { env, prompt, root, worker } = request;
  const home = env.CODEX_HOME || `${env.HOME}/.codex`;
  const names = ["config", ...valuesOf(options, "--profile").map((name) => `${name}.config`)];
  const user = names.map((name) => configIn(`${home}/${name}.toml`));
  const project = [root, worker.worktree].map((folder) => configIn(`${folder}/.codex/config.toml`));
  const conf = merged(valuesOf(options, "--config").map(configFrom));

  const mode = valuesOf(options, "--sandbox").at(-1) ?? conf.sandbox_mode ?? "workspace-write";
  const hasOtherMode = mode !== "workspace-write" || options.some(bypassesSandbox);
  const profile = hasOtherMode ? undefined : (conf.default_permissions ?? PROFILE);
  const theirs = merged([...user, ...project, conf]).developer_instructions;
  const overrides = {
    developer_instructions: theirs ? `${theirs}\n\n${prompt}` : prompt,
    // A login shell may reset PATH, and so lose swarmforge.
    allow_login_shell: false,
    // The project's files do not open the sandbox: agents can commit to them, and they may not be trusted yet.
    ...(profile === PROFILE && {
      default_permissions: PROFILE,
      [`permissions.${PROFILE}`]: profileFor(request, options, merged([...user, conf])),
    }),
  };
  const flags = Object.entries(overrides).flatMap(([key, value]) => ["-c", `${key}=${tomlOf(value)}`]);
  // Even the default mode, if it were named, would turn the profile off.
  const isTakenIn = ({ name, value = "" }: Option): boolean =>
    (name === "--config" && /^developer_instructions\b/.test(value)) ||
    (profile === PROFILE &&
      (name === "--config" ? /^sandbox_/.test(value) : ["--sandbox", "--add-dir"].includes(name)));
  return { profile, flags, options: options.filter((option) => !isTakenIn(option)) };
}
