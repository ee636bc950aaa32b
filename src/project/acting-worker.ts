import { findNamed, roleOf } from "../protocol/formats/roles-tsv.ts";
import { Failure } from "../system/failure.ts";
import { realPath } from "../system/fs/read.ts";
import { didYouMean } from "../text/spelling.ts";
import { oneLine, shellWord } from "../text/wording.ts";
import type { Caller } from "./discovery.ts";
import { selfAndAncestors } from "./discovery.ts";
import type { Project } from "./project.ts";
import type { Role, Worker } from "./roles.ts";

export function workerNamed({ workers }: Project, name: string): Worker {
  const worker = findNamed(workers, name.trim());
  if (worker) return worker;
  const names = workers.map((known) => known.name);
  const pool = names.filter((known) => roleOf(known) === name.trim());
  const advice =
    pool.length > 0
      ? ` Name one of its workers: ${pool.join(", ")}.`
      : didYouMean(name, names) || ` Roles: ${names.join(", ")}.`;
  throw new Failure("environment", "unknown-role", `Unknown role: ${oneLine(name)}.${advice}`);
}

/** At home a lent worker has a worktree and a mailbox still, but only its machine may use them. */
export function refuseLent({ name, machine }: Worker): void {
  if (!machine) return;
  const message = `${name} works on the machine ${machine}, so run this there. To have it work here again: swarmforge hub revoke ${machine}`;
  throw new Failure("refused", "worker-lent", message);
}

/** By its own name, or one of its workers'. */
export function roleNamed(project: Project, name: string): Role {
  return findNamed(project.roles, name.trim()) ?? workerNamed(project, name).role;
}

function ownersOf(folder: string, workers: Worker[], pathOf: (worker: Worker) => string): Worker[] {
  for (const candidate of selfAndAncestors(folder)) {
    const owners = workers.filter((worker) => pathOf(worker) === candidate);
    // A worktree that no worker owns is not the master's just because it lies under the root.
    if (owners.length > 0 || /\/\.worktrees\/[^/]+$/.test(candidate)) return owners;
  }
  return [];
}

/** A server that several agents share hands each of them the environment of the first. Anyone may stand in the root. */
function confirmed(named: Worker, owners: Worker[], root: string): Worker {
  const [owner] = owners;
  if (!owner || owners.includes(named) || owner.worktree === root) return named;
  throw new Failure(
    "environment",
    "role-mismatch",
    `SWARMFORGE_ROLE is ${named.name}, but this is the worktree of ${owner.name}. Nothing was done. If you are ${owner.name}, run this again with --role ${owner.name}; if you are ${named.name}, run it in ${shellWord(named.worktree)}.`,
  );
}

/**
 * `--role`, else SWARMFORGE_ROLE, else the one worker that owns the worktree around the caller's folder. In the
 * worktree of one of a role's workers, the role's name means that worker.
 */
export function actingWorker(project: Project, { role, env, folder }: Caller): Worker {
  let owners = ownersOf(folder, project.workers, ({ worktree }) => worktree);
  if (owners.length === 0) owners = ownersOf(folder, project.workers, ({ worktree }) => realPath(worktree));
  const inherited = env.SWARMFORGE_ROLE?.trim();
  const resident = owners.find((owner) => owner.role === findNamed(project.roles, role?.trim() || inherited));
  if (resident) return resident;
  if (role) return workerNamed(project, role);
  if (inherited) return confirmed(workerNamed(project, inherited), owners, project.root);
  if (owners[0] && owners.length === 1) return owners[0];
  const cause = owners.length > 0 ? "Several roles share this worktree" : "No role owns this folder";
  const choices = (owners.length > 0 ? owners : project.workers).map((worker) => worker.name).join(", ");
  throw new Failure(
    "environment",
    "no-role",
    `Set SWARMFORGE_ROLE. ${cause}; set it, or --role, to one of: ${choices}.`,
  );
}
