// `join`: makes a folder into a machine of the project whose hub the token names. It is safe to run again.

import { rmSync } from "node:fs";
import { excludeState } from "../../install/git-exclude.ts";
import { init } from "../../install/init.ts";
import { stopDaemon } from "../../launch/daemon/stop-daemon.ts";
import { hasRoles } from "../../project/discovery.ts";
import { statePath } from "../../project/layout.ts";
import type { Start } from "../../project/placement.ts";
import { HOME, readPlacement } from "../../project/placement.ts";
import type { Project } from "../../project/project.ts";
import { loadWritableProject } from "../../project/project.ts";
import { takeAllOrNone } from "../../store/journal/journal.ts";
import type { Step } from "../../store/journal/steps.ts";
import type { Link } from "../../store/links.ts";
import { linkStep, newLink, readLink } from "../../store/links.ts";
import { withQueue } from "../../store/locks.ts";
import type { Environment } from "../../system/child.ts";
import { sleep } from "../../system/clock.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { makeFolder, PRIVATE, writeDurably } from "../../system/fs/durable.ts";
import { exists, isFolder, listNames, readText, realPath } from "../../system/fs/read.ts";
import { hasBranch, resolveCommit } from "../../system/git/commits.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import type { Checkout } from "../../system/git/run.ts";
import { askGit, askGitWhether, changeOrFail } from "../../system/git/run.ts";
import { Connection } from "../connection.ts";
import type { Side } from "../exchange.ts";
import { Exchange } from "../exchange.ts";
import { KEPT_REFS, refuseShallow } from "../packs.ts";
import type { Token } from "../token.ts";
import { inviteOf, keyFolder, parseToken, renderToken, tokenPath } from "../token.ts";
import type { FromHome, FromMachine } from "../wire.ts";
import { fromHome } from "../wire.ts";
import { failingSent } from "./machine-side.ts";
import { takeSetup } from "./take-setup.ts";
import { dropWork } from "./take-work.ts";
import { remedyFor, Uplink } from "./uplink.ts";

function refusal(code: string, message: string): Failure {
  return new Failure("refused", code, `Nothing was joined: ${message}`);
}

function cutOff(failure: Failure): Failure {
  return new Failure(failure.kind, failure.code, `Nothing was joined: ${failure.message}.\n${remedyFor(failure)}`);
}

function refuseUnfit({ folder, env }: Checkout, token: Token): void {
  if (exists(folder) && !isFolder(folder)) throw refusal("unfit-folder", `${folder} is no folder.`);
  if (!gitFolderOf(folder)) {
    if (listNames(folder).length === 0) return;
    throw refusal(
      "unfit-folder",
      `${folder} has files, and is no git repository. Name a new folder, or the top of a clone.`,
    );
  }
  if (gitFolderOf(folder) !== `${folder}/.git`)
    throw refusal(
      "unfit-folder",
      `${folder} is a worktree or a submodule of another repository. Name a new folder, or the top of a clone.`,
    );
  refuseShallow({ folder, env });
  const former = readPlacement(folder).joined && bestEffort(() => parseToken(readText(tokenPath(folder)) ?? ""));
  if (hasRoles(folder) && !readPlacement(folder).joined)
    throw refusal("unfit-folder", `${folder} is a project's home. Name a new folder, or another clone.`);
  if (former && former.certificate !== token.certificate)
    throw refusal(
      "unfit-folder",
      `${folder} has joined another project's hub, as ${former.machine}. Name a new folder.`,
    );
}

export interface Joined {
  project: Project;
  notices: string[];
}

export async function join(typedFolder: string, env: Environment, text: string): Promise<Joined> {
  const token = parseToken(text);
  refuseUnfit({ folder: realPath(typedFolder), env }, token);
  // Before anything is written, or the former invitation's state is given up.
  const probe = await Connection.open(token).catch((failure) => Promise.reject(cutOff(failure)));
  await probe.close();
  const [wasThere, wasClone] = [exists(typedFolder), gitFolderOf(typedFolder) !== undefined];
  const hadState = exists(statePath(typedFolder, "state"));
  makeFolder(typedFolder);
  const checkout = { folder: realPath(typedFolder), env };
  const root = checkout.folder;
  const notices: string[] = [];
  try {
    if (!wasClone) await changeOrFail(checkout, ["init", "--quiet", `--object-format=${token.objectFormat}`]);
    const link = await beginLink(checkout, token, notices);
    if (link.received.seq === 0) await fetchSetup(checkout, token, link);
  } catch (error) {
    const ours = hadState ? [] : [statePath(root, "state"), keyFolder(root)];
    const made = wasClone ? ours : wasThere ? listNames(root).map((name) => `${root}/${name}`) : [root];
    for (const path of made) rmSync(path, { recursive: true, force: true });
    throw error;
  }
  await makeBranches(checkout, readPlacement(root).joined?.start as Start);
  const made = await init(checkout, { roles: [] });
  return { project: made.project, notices: [...notices, ...made.notices] };
}

/** What a former invitation left unfinished was given to others when it ended. */
async function beginLink(checkout: Checkout, token: Token, notices: string[]): Promise<Link<FromMachine>> {
  const { folder: root, env } = checkout;
  const [former, invite] = [bestEffort(() => readLink<FromMachine>(root, HOME)), inviteOf(token.key)];
  if (former?.invite === invite && exists(tokenPath(root))) return former;
  if ((await stopDaemon(root)).stopped) notices.push("The daemon was stopped, as it had the former token.");
  excludeState(root);
  writeDurably(tokenPath(root), renderToken(token), PRIVATE);
  const listing = ["for-each-ref", "--count=500", "--sort=-committerdate", "--format=%(objectname)"];
  const tips = askGit(checkout, [...listing, "refs/heads", "refs/remotes", KEPT_REFS])
    .split("\n")
    .filter(Boolean);
  const link = newLink(invite, [...new Set(tips)]) as Link<FromMachine>;
  const replacing = (): void => {
    const project = former && hasRoles(root) ? loadWritableProject(root, env) : undefined;
    const unsent = former?.pending.flatMap(({ item }) => (item.kind === "mail" ? item : [])) ?? [];
    const reason =
      "it had no receipt when this machine's invitation ended, but may have arrived. Look at home before you retry it";
    const ending = (own: Project, old: Link): Step[] => [
      ...unsent.flatMap(({ worker, files }) =>
        failingSent(
          own,
          worker,
          files.map(({ name }) => name),
          reason,
        ),
      ),
      ...old.claims.flatMap(({ number }) => dropWork(own, old, number)),
    ];
    const steps = project && former ? ending(project, former) : [];
    // No claim of the new link has the number 0, so whatever still comes of those tasks is set aside.
    link.former = former?.former.flatMap((claim) => (claim.isTakenBack ? { ...claim, number: 0 } : [])) ?? [];
    takeAllOrNone(root, [...steps, linkStep(root, HOME, link)]);
  };
  makeFolder(statePath(root, "state"));
  await withQueue(root, replacing);
  return link;
}

/** Takes the home's first item, which has the roles and the commits. The daemon takes all later ones. */
async function fetchSetup(checkout: Checkout, token: Token, link: Link<FromMachine>): Promise<void> {
  const side: Side<FromMachine, FromHome> = {
    schema: fromHome,
    isStrict: false,
    limitMiB: () => Number.POSITIVE_INFINITY,
    commitsOf: () => [],
    screen: () => undefined,
    apply(_, { item, fault }) {
      if (fault || item?.kind !== "setup" || !item.start)
        throw new Error(`the project did not arrive, as ${fault}. Clone it by other means, and join that clone`);
      const isUnrelated =
        resolveCommit(checkout, "HEAD") &&
        askGitWhether(checkout, ["merge-base", "HEAD", item.start.head]) === undefined;
      if (isUnrelated)
        throw new Error(`${checkout.folder} shares no history with the project. Name a new folder, or a clone of it`);
      return takeSetup(checkout.folder, token.machine, item);
    },
  };
  const exchange = new Exchange(checkout, HOME, link, side, () => {});
  const uplink = new Uplink(
    token,
    exchange,
    () => ({ workers: [], stalls: [] }),
    () => {},
  );
  try {
    while (exchange.link.received.seq === 0) {
      if (uplink.failure) throw cutOff(uplink.failure);
      if (exchange.trouble) throw new Failure("environment", "join-failed", `Nothing was joined: ${exchange.trouble}.`);
      uplink.tick();
      await sleep(10);
    }
  } finally {
    await uplink.close();
  }
}

/** A clone keeps the branches and the files that it has. */
async function makeBranches(checkout: Checkout, { branch, head, tips }: Start): Promise<void> {
  if (!resolveCommit(checkout, "HEAD")) await changeOrFail(checkout, ["checkout", "--quiet", "-B", branch, head]);
  for (const tip of tips)
    if (!hasBranch(checkout, tip.branch))
      await changeOrFail(checkout, ["branch", "--no-track", tip.branch, tip.commit]);
}
