import { actingRole } from "../project/acting-worker.ts";
import { requireRoot } from "../project/discovery.ts";
import { loadProject, loadWritableProject, type Project, type Role } from "../project/project.ts";
import type { CommonValues } from "./command.ts";

export function projectToRead(flags: CommonValues): Project {
  return loadProject(requireRoot(flags.root));
}

export function projectToChange(flags: CommonValues): Project {
  return loadWritableProject(requireRoot(flags.root));
}

/** The project, and the role that this command acts as. */
export function actor(flags: CommonValues): { project: Project; role: Role } {
  const project = projectToChange(flags);
  return { project, role: actingRole(project, flags.role, process.cwd()) };
}
