import { KNOWN_AGENTS } from "../../agents/adapters.ts";
import { scriptFolders } from "../../install/drop-in.ts";
import { SCRIPT_NAMES, shimTargets } from "../../install/shims.ts";
import { CONF_PATH, statePath } from "../../project/layout.ts";
import { isWorktreeLost } from "../../project/lost-worktree.ts";
import { assembleProject, type Project, readConfig, readRoles } from "../../project/project.ts";
import { foreignGitLink } from "../../project/relocation.ts";
import { PROPAGATIONS, RECEIVE_MODES } from "../../protocol/formats/roles-tsv.ts";
import { parseConf } from "../../protocol/formats/swarmforge-conf.ts";
import { bestEffort, errorMessage, Failure } from "../../system/failure.ts";
import { exists, isFolder, readText } from "../../system/fs/read.ts";
import type { Checkout } from "../../system/git/git.ts";
import { queryGit } from "../../system/git/git.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { didYouMean, isOneOf } from "../../text/spelling.ts";
import { type Problem, plural, quoted } from "../../text/wording.ts";
import type { Code } from "../codes.ts";
import { type Finding, finding } from "../finding.ts";

function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The configuration's findings, and the project unless its mail cannot be checked. */
export function checkConfiguration(checkout: Checkout): { findings: Finding[]; project?: Project } {
  const root = checkout.folder;
  const findings: Finding[] = [];
  const report = (code: Code, path: string, problems: Problem[], extra?: Partial<Finding>): void => {
    for (const { line, message } of problems) findings.push(finding(code, path, sentence(message), { line, ...extra }));
  };
  const read = <T extends { problems: Problem[] }>(code: Code, path: string, parse: () => T): T | undefined => {
    try {
      const result = exists(path) ? parse() : undefined;
      report(code, path, result?.problems ?? []);
      return result;
    } catch (error) {
      report(code, path, [{ message: errorMessage(error).replace(path, "The file") }]);
      return undefined;
    }
  };

  const [confPath, rolesPath, configPath] = [
    `${root}/${CONF_PATH}`,
    statePath(root, "roles"),
    statePath(root, "config"),
  ];
  if (!exists(confPath) && !exists(rolesPath)) {
    const message = `Cannot find SwarmForge project root: ${root} has neither .swarmforge/roles.tsv nor ${CONF_PATH}. Name the project's folder.`;
    throw new Failure("environment", "no-root", message);
  }
  report(
    "conf-doubtful",
    confPath,
    read("conf-invalid", confPath, () => parseConf(readText(confPath) ?? "", root, KNOWN_AGENTS))?.doubts ?? [],
  );
  const roles = read("roles-invalid", rolesPath, () => readRoles(root));
  const config = read("config-invalid", configPath, () => readConfig(root))?.config ?? {};
  findings.push(...trackedState(checkout));
  if (exists(statePath(root, "routes"))) {
    return {
      findings: [
        ...findings,
        finding(
          "other-protocol",
          statePath(root, "routes"),
          "This project runs the routed protocol, so its mail was not checked.",
        ),
      ],
    };
  }
  // With a row missing, all of that role's mail would be reported too.
  if (!roles || roles.problems.length > 0) return { findings: [...findings, ...brokenShims(root, [])] };

  const project = assembleProject(root, roles.rows, config, checkout.env);
  for (const { line, mode, propagation } of roles.rows) {
    if (!isOneOf(RECEIVE_MODES, mode))
      report("roles-invalid", rolesPath, [
        { line, message: `the receive mode must be task or batch; got ${quoted(mode)}.` },
      ]);
    if (propagation && !isOneOf(PROPAGATIONS, propagation)) {
      const message = `the propagation ${quoted(propagation)} is unknown, and acts as forward-only.${didYouMean(propagation, PROPAGATIONS)}`;
      report("roles-invalid", rolesPath, [{ line, message }], { severity: "warning" });
    }
  }
  const names = roles.rows.map(({ name }) => name);
  const strangers = Object.keys(config.roles ?? {}).filter((name) => !names.includes(name));
  report(
    "config-invalid",
    configPath,
    strangers.map((name) => ({
      message: `there is no role ${quoted(name)}, so its settings do nothing.${didYouMean(name, names)}`,
    })),
    { severity: "warning" },
  );

  const movedFrom =
    project.movedFrom ??
    project.workers.map(({ worktree }) => bestEffort(() => foreignGitLink(worktree, root))).find(Boolean);
  if (movedFrom) {
    findings.push(
      finding(
        "project-moved",
        rolesPath,
        `This project was moved or copied, and still points at ${movedFrom}. Only this copy was checked.`,
      ),
    );
  } else {
    findings.push(
      ...brokenShims(
        root,
        project.workers.map(({ worktree }) => worktree),
      ),
    );
  }
  return { findings, project };
}

/** In a tree that was packed elsewhere, a role that never had mail may have lost its empty folders on the way. */
export function checkWorktrees(project: Project, addressed: Set<string>): Finding[] {
  return project.workers.flatMap((worker) => {
    const { name, worktree, mailbox } = worker;
    if (project.workers.find((first) => first.mailbox === mailbox) !== worker) return [];
    if (isFolder(worktree)) {
      const isLost = project.movedFrom === undefined && bestEffort(() => isWorktreeLost(project, worker));
      return isLost ? finding("worktree-missing", worktree, `The folder of ${name} is no longer a git worktree.`) : [];
    }
    const isHarmless = project.movedFrom !== undefined && !addressed.has(worker.role.name);
    return finding(
      "worktree-missing",
      worktree,
      `The worktree of ${name} does not exist.`,
      isHarmless ? { severity: "info" } : {},
    );
  });
}

function trackedState(checkout: Checkout): Finding[] {
  const root = checkout.folder;
  const listing = bestEffort(
    () =>
      gitFolderOf(root) &&
      queryGit(checkout, ["ls-files", "-z", "--", ".swarmforge", ":!.swarmforge/config.json"]).stdout,
  );
  const count = (listing ?? "").split("\0").length - 1;
  const message = `Git tracks ${plural(count, "file")} of runtime state, so a merge or a reset can bring old mail back.`;
  return count > 0 ? [finding("state-tracked", statePath(root, "state"), message)] : [];
}

/** One finding for each missing binary, however many shims name it. */
function brokenShims(root: string, worktrees: string[]): Finding[] {
  const folders = [...(bestEffort(() => scriptFolders(root, worktrees)) ?? []), `${statePath(root, "state")}/bin`];
  const shims = folders.flatMap((folder) => Object.keys(SCRIPT_NAMES).map((name) => `${folder}/${name}`));
  const broken = shims.flatMap((path) =>
    (shimTargets(path) ?? []).filter((target) => !exists(target)).map((target) => ({ path, target })),
  );
  return [...Map.groupBy(broken, ({ target }) => target)].map(([target, group]) =>
    finding(
      "shim-broken",
      group[0]?.path ?? root,
      `${target} does not exist, and ${plural(group.length, "shim")} cannot run without it.`,
    ),
  );
}
