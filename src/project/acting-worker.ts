import { findRole } from "../protocol/formats/roles-tsv.ts";
import { Failure } from "../system/failure.ts";
import { realPath } from "../system/fs/read.ts";
import { didYouMean } from "../text/spelling.ts";
import { oneLine } from "../text/wording.ts";
import { selfAndAncestors } from "./discovery.ts";
import type { Project, Role } from "./project.ts";

function roleNamed(project: Project, name: string): Role {
  const role = findRole(project.roles, name.trim());
  if (role) return role;
  const names = project.roles.map((known) => known.name);
  const advice = didYouMean(name, names) || ` Roles: ${names.join(", ")}.`;
  throw new Failure("environment", "unknown-role", `Unknown role: ${oneLine(name)}.${advice}`);
}

function ownersOf(folder: string, roles: Role[], pathOf: (role: Role) => string): Role[] {
  for (const candidate of selfAndAncestors(folder)) {
    const owners = roles.filter((role) => pathOf(role) === candidate);
    // A worktree that no role owns is not the master's just because it lies under the root.
    if (owners.length > 0 || /\/\.worktrees\/[^/]+$/.test(candidate)) return owners;
  }
  return [];
}

/** `--role`, else SWARMFORGE_ROLE, else the one role that owns the worktree around `folder`. */
export function actingRole(project: Project, flag: string | undefined, folder: string): Role {
  const name = flag ?? process.env.SWARMFORGE_ROLE?.trim();
  if (name) return roleNamed(project, name);
  let owners = ownersOf(folder, project.roles, (role) => role.worktree);
  if (owners.length === 0) owners = ownersOf(folder, project.roles, (role) => realPath(role.worktree));
  if (owners[0] && owners.length === 1) return owners[0];
  const cause = owners.length > 0 ? "Several roles share this worktree" : "No role owns this folder";
  const choices = (owners.length > 0 ? owners : project.roles).map((role) => role.name).join(", ");
  throw new Failure(
    "environment",
    "no-role",
    `Set SWARMFORGE_ROLE. ${cause}; set it, or --role, to one of: ${choices}.`,
  );
}
