// What a machine must know of the project: its roles and rules, and what its own agents are started with.

import { readConf } from "../../install/plan-roles.ts";
import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { CONF_PATH, promptFiles, SETUP_PATH } from "../../project/layout.ts";
import type { Start } from "../../project/placement.ts";
import type { Project } from "../../project/project.ts";
import type { Worker } from "../../project/roles.ts";
import { branchOf, renderRoles } from "../../protocol/formats/roles-tsv.ts";
import { bestEffort } from "../../system/failure.ts";
import { MIB, readTextFile } from "../../system/fs/read.ts";
import { resolveCommit } from "../../system/git/commits.ts";
import { askGit, askGitWhether } from "../../system/git/run.ts";
import { linesToText } from "../../text/lines.ts";
import type { ItemOf } from "../wire.ts";

type Setup = ItemOf<"setup">;

/** By machine. Each gets only its own lines of the conf, since an agent's arguments may have a secret in them. */
export function setupsOf(project: Project): (workers: Worker[]) => Setup {
  const { root, rows, profile, approval, config } = project;
  const files = [SETUP_PATH, ...promptFiles(root)].flatMap((path) => {
    const file = bestEffort(() => readTextFile(`${root}/${path}`, MIB, "follow"));
    if (!file || file.defect !== undefined) return [];
    return { path: path.split("/"), text: file.text, isExecutable: (file.stats.mode & 0o100) !== 0 };
  });
  const conf = bestEffort(() => readConf(root));
  const lines = conf?.text.split(/\r\n|[\r\n]/) ?? [];
  const table = renderRoles(rows.map((row) => ({ ...row, path: "." })));
  const { wake, roles, maxReturns, maxBundleMiB } = config;
  return (workers) => {
    const names = workers.map(({ name }) => name);
    const own = conf?.rows.flatMap(({ name, line = 0 }) => (names.includes(name) && lines[line - 1]) || []) ?? [];
    return {
      kind: "setup",
      table,
      workers: names,
      config: { profile: profile.name, approval, maxReturns, maxBundleMiB, wake, roles },
      files: [{ path: CONF_PATH.split("/"), text: linesToText(own), isExecutable: false }, ...files],
    };
  };
}

/** A worker goes on from its branch here, which has whatever it did before it was lent. */
export function startOf(context: Context, workers: Worker[]): Start {
  const checkout = rootCheckout(context);
  const head = askGit(checkout, ["rev-parse", "--verify", "HEAD"]).trim();
  const tips = workers
    .map(branchOf)
    .map((branch) => ({ branch, commit: resolveCommit(checkout, `refs/heads/${branch}`) ?? head }));
  return {
    branch: askGitWhether(checkout, ["symbolic-ref", "--quiet", "--short", "HEAD"])?.trim() ?? "main",
    head,
    tips,
  };
}
