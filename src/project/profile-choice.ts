import type { Config } from "../protocol/formats/config-json.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import type { Profile } from "../protocol/profiles.ts";
import { PROFILE_NAMES, PROFILES } from "../protocol/profiles.ts";
import type { Environment } from "../system/child.ts";
import { Failure } from "../system/failure.ts";
import { exists } from "../system/fs/read.ts";
import { isOneOf } from "../text/spelling.ts";
import { quoted } from "../text/wording.ts";
import { scriptsFolder } from "./layout.ts";

/** Which of upstream's generations the project's scripts are, if it has any. */
export function upstreamScriptsOf(root: string): "july" | "later" | "unknown" | undefined {
  const scripts = scriptsFolder(root);
  if (!exists(scripts)) return undefined;
  return exists(`${scripts}/pack_board.sh`) ? "later" : exists(`${scripts}/handoffd.bb`) ? "july" : "unknown";
}

interface Signs {
  env: Environment;
  config: Config;
  rows: RoleRow[];
  scripts: ReturnType<typeof upstreamScriptsOf>;
}

export function chooseProfile({ env, config, rows, scripts }: Signs): [Profile, reason: string] {
  const wanted = env.SWARMFORGE_PROFILE?.trim().toLowerCase();
  if (isOneOf(PROFILE_NAMES, wanted)) return [PROFILES[wanted], "set by SWARMFORGE_PROFILE"];
  if (wanted)
    throw new Failure("usage", "bad-profile", `SWARMFORGE_PROFILE must be basic or managed; got ${quoted(wanted)}.`);
  if (config.profile) return [PROFILES[config.profile], "set in config.json"];
  if (rows.some((row) => row.propagation !== undefined)) return [PROFILES.managed, "roles.tsv has an eighth column"];
  return scripts === "later" ? [PROFILES.managed, "pack_board.sh exists"] : [PROFILES.basic, "the default"];
}
