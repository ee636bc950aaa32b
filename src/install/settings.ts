import { statePath } from "../project/layout.ts";
import { readConfig, refuseProblems } from "../project/project.ts";
import type { Config } from "../protocol/formats/config-json.ts";
import { writeDurably } from "../system/fs/durable.ts";

/** Sets keys of config.json, and keeps the others. */
export function recordSettings(root: string, settings: Config): void {
  const path = statePath(root, "config");
  const { config, problems } = readConfig(root);
  refuseProblems(path, problems);
  const text = JSON.stringify({ ...config, ...settings }, null, 2);
  if (text !== JSON.stringify(config, null, 2)) writeDurably(path, `${text}\n`);
}
