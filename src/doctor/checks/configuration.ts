import { KNOWN_AGENTS } from "../../agents/adapters.ts";
import { SCRIPT_NAMES, scriptFolders, shimTargets } from "../../install/shims.ts";
import type { Context } from "../../project/context.ts";
import { CONF_PATH, isForgeHost, statePath } from "../../project/layout.ts";
import { isWorktreeLost } from "../../project/lost-worktree.ts";
import { assembleProject, type Project, readConfig, readRoles } from "../../project/project.ts";
import { foreignGitLink } from "../../project/relocation.ts";
import { gateProblems } from "../../protocol/formats/config-json.ts";
import { PROPAGATIONS, RECEIVE_MODES, roleOf } from "../../protocol/formats/roles-tsv.ts";
import type { Conf } from "../../protocol/formats/swarmforge-conf.ts";
import { parseConf } from "../../protocol/formats/swarmforge-conf.ts";
import { wasShielded } from "../../store/shield.ts";
import { bestEffort, errorMessage, Failure } from "../../system/failure.ts";
import { exists, isFolder, listNames, readText, statOf } from "../../system/fs/read.ts";
import type { Checkout } from "../../system/git/run.ts";
import { filledLines } from "../../text/lines.ts";
import { didYouMean, isOneOf } from "../../text/spelling.ts";
import { firstFew, type Problem, plural, quoted } from "../../text/wording.ts";
import type { Code } from "../codes.ts";
import { type Finding, finding } from "../finding.ts";

function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A forge's host has no roles: its conf names only the lieutenant's agent, or nothing. */
function checkedConf(root: string): Pick<Conf, "problems" | "doubts"> {
  const text = readText(`${root}/${CONF_PATH}`) ?? "";
  const entries = filledLines(text).filter((line) => !/^\s*#/.test(line.text));
  const isHost =
    entries.length > 0 ? entries.every((line) => /^\s*lieutenant\s+\S/i.test(line.text)) : isForgeHost(root);
  return isHost ? { problems: [], doubts: [] } : parseConf(text, root, KNOWN_AGENTS);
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
      const result = statOf(path) ? parse() : undefined;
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
  report("conf-doubtful", confPath, read("conf-invalid", confPath, () => checkedConf(root))?.doubts ?? []);
  if (!exists(rolesPath) && wasShielded(root))
    report(
      "roles-invalid",
      rolesPath,
      [{ message: "it was deleted, with any mail and settings that are missing beside it." }],
      { fix: "swarmforge init" },
    );
  const roles = read("roles-invalid", rolesPath, () => readRoles(root));
  const config = read("config-invalid", configPath, () => readConfig(root))?.config ?? {};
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
  const names = roles.rows.flatMap(({ name }) => [name, roleOf(name)]);
  report("config-invalid", configPath, gateProblems(config, roles.rows));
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
export function checkWorktrees(context: Context, addressed: Set<string>): Finding[] {
  const { project } = context;
  return project.workers.flatMap((worker) => {
    const { name, worktree, mailbox } = worker;
    if (project.workers.find((first) => first.mailbox === mailbox) !== worker) return [];
    if (isFolder(worktree)) {
      const isLost = project.movedFrom === undefined && isWorktreeLost({ ...context, worker });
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

/** After `install`, one of upstream's scripts that is back takes none of our locks. One finding for each folder. */
function lostShims(root: string, folders: string[]): Finding[] {
  const saved = statePath(root, "installed");
  const isInstalled = listNames(saved).some((folder) =>
    listNames(`${saved}/${folder}`).some((name) => name in SCRIPT_NAMES),
  );
  if (!isInstalled) return [];
  return folders.flatMap((folder) => {
    const back = Object.keys(SCRIPT_NAMES).filter(
      (name) => exists(`${folder}/${name}`) && !shimTargets(`${folder}/${name}`),
    );
    return back.length > 0
      ? finding("shim-lost", folder, `Upstream's own ${firstFew(back, 3)} is here in place of a shim.`)
      : [];
  });
}

/** One finding for each missing binary, however many shims name it. */
function brokenShims(root: string, worktrees: string[]): Finding[] {
  const scripts = scriptFolders(root, worktrees);
  const folders = [...scripts, `${statePath(root, "state")}/bin`];
  const shims = folders.flatMap((folder) => Object.keys(SCRIPT_NAMES).map((name) => `${folder}/${name}`));
  const broken = shims.flatMap((path) =>
    (shimTargets(path) ?? []).filter((target) => !exists(target)).map((target) => ({ path, target })),
  );
  const missing = [...Map.groupBy(broken, ({ target }) => target)].map(([target, group]) =>
    finding(
      "shim-broken",
      group[0]?.path ?? root,
      `${target} does not exist, and ${plural(group.length, "shim")} cannot run without it.`,
    ),
  );
  return [...missing, ...lostShims(root, scripts)];
}
