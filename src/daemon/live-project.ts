import type { Context } from "../project/context.ts";
import { scriptsFolder, statePath } from "../project/layout.ts";
import { assembleProject, type Project, readConfig, readRoles } from "../project/project.ts";
import type { Config } from "../protocol/formats/config-json.ts";
import type { RoleRow } from "../protocol/formats/roles-tsv.ts";
import { bestEffort, errorMessage } from "../system/failure.ts";
import { statOf } from "../system/fs/read.ts";
import { describeProblem, type Problem } from "../text/wording.ts";
import type { DaemonLog } from "./log.ts";

/** The project as its files now describe it. A broken edit keeps that file's last good version, and is logged. */
export class LiveProject {
  private version = "";

  private project: Project;

  constructor(
    private readonly initial: Context,
    private readonly log: DaemonLog,
  ) {
    this.project = initial.project;
  }

  readonly context = (): Context => ({ ...this.initial, project: this.current() });

  private current(): Project {
    const { root } = this.project;
    const [rolesPath, configPath] = [statePath(root, "roles"), statePath(root, "config")];
    const stats = [rolesPath, configPath, statePath(root, "placement"), scriptsFolder(root)].map((path) =>
      bestEffort(() => statOf(path)),
    );
    const version = stats.map((file) => `${file?.ino} ${file?.size} ${file?.ctimeMs}`).join();
    if (version === this.version) return this.project;
    this.version = version;
    const rows: RoleRow[] = this.unlessBroken(rolesPath, () => readRoles(root))?.rows ?? this.project.rows;
    const config: Config = this.unlessBroken(configPath, () => readConfig(root))?.config ?? this.project.config;
    const project = bestEffort(() => assembleProject(root, rows, config, this.initial.env));
    if (project?.movedFrom !== undefined)
      this.log.trouble("config-error", rolesPath, `points at another project, ${project.movedFrom}`);
    else if (project) this.project = project;
    return this.project;
  }

  private unlessBroken<T extends { problems: Problem[] }>(path: string, read: () => T): T | undefined {
    let reason: string;
    try {
      const result = read();
      if (!result.problems[0]) {
        this.log.resolved(path);
        return result;
      }
      reason = describeProblem(result.problems[0]);
    } catch (error) {
      reason = errorMessage(error);
    }
    this.log.trouble("config-error", path, `is broken, so its last good version stays in use: ${reason}`);
    return undefined;
  }
}
