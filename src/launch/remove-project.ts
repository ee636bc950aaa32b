// `down --remove`: takes away worktrees, branches and state, where that loses nothing.

import { rmSync } from "node:fs";
import { relative } from "@std/path";
import { branchesOf, linkedWorkers, unsavedWork } from "../install/unsaved-work.ts";
import { removeWorktree } from "../install/worktree.ts";
import type { Context } from "../project/context.ts";
import { rootCheckout } from "../project/context.ts";
import { launchFolder, statePath } from "../project/layout.ts";
import { mailFolders } from "../project/mailbox.ts";
import { HOME } from "../project/placement.ts";
import type { Project } from "../project/project.ts";
import { unfinishedEntries } from "../store/journal/journal.ts";
import { readLink } from "../store/links.ts";
import { mailUnder, pathsOf } from "../store/mail/mail.ts";
import { scanOutboxes } from "../store/mail/outboxes.ts";
import { Failure } from "../system/failure.ts";
import { removeDurably } from "../system/fs/durable.ts";
import { exists, listNames } from "../system/fs/read.ts";
import { changeOrFail } from "../system/git/run.ts";
import { oneLine } from "../text/wording.ts";

const SHOWN = 10;
/** For live mail, and for unsaved work. */
const REMEDIES = [
  "Let the agents finish that mail, or take it back: swarmforge cancel TASK, or swarmforge withdraw FILE_NAME",
  "Commit or delete the edits, and push any submodule's commits. Merge the other commits into the root; if it has their changes already, as after a squash: git merge --strategy=ours COMMIT",
];

function unfinishedMail({ root, mailboxes }: Project): string[] {
  const folders = mailFolders(({ isLive, state }) => (isLive && state !== "queued") || state === "failed");
  const files = [
    ...scanOutboxes(mailboxes).offers,
    ...mailboxes.flatMap((mailbox) => folders.flatMap((name) => mailUnder(mailbox.place(name)))),
  ];
  return [...pathsOf(files), ...unfinishedEntries(root)].map((path) => `live mail: ${relative(root, path)}`);
}

export function refuseLoss(context: Context): void {
  const { root } = context.project;
  const originals = exists(statePath(root, "installed")) ? ["upstream's own scripts: run swarmforge uninstall"] : [];
  const { machines = [], joined } = context.project.placement;
  const elsewhere = [
    ...machines.map(({ name }) => `whatever the machine ${name} has: run swarmforge hub revoke ${name}`),
    ...(joined && readLink(root, HOME)?.pending.length ? ["mail that the home has not received: run the daemon"] : []),
  ];
  const kinds = [unfinishedMail(context.project), unsavedWork(context), originals, elsewhere];
  const lines = kinds.flatMap((items) => [
    ...items.slice(0, SHOWN),
    ...(items.length > SHOWN ? [`and ${items.length - SHOWN} more`] : []),
  ]);
  if (lines.length === 0) return;
  const advice = REMEDIES.filter((_, index) => kinds[index]?.length);
  const list = lines.map((line) => `- ${oneLine(line)}`);
  const message = ["Nothing was removed, as this would be lost:", ...list, ...advice].join("\n");
  throw new Failure("refused", "would-lose-work", message, { would_lose: kinds.flat() });
}

/** The conf, the prompts and config.json are the user's, and stay. roles.tsv goes last, so that this can be run again. */
export async function removeProject(context: Context): Promise<string[]> {
  const { project } = context;
  const { root } = project;
  refuseLoss(context);
  const change = (args: string[]): Promise<void> => changeOrFail(rootCheckout(context), args);
  const [worktrees, branches] = [linkedWorkers(project).map(({ worktree }) => worktree), branchesOf(context)];
  for (const worktree of worktrees) await removeWorktree(rootCheckout(context), worktree);
  const names = branches.map((ref) => ref.slice("refs/heads/".length));
  for (const name of names) await change(["branch", "-D", name]);

  const state = statePath(root, "state");
  const inState = listNames(state).map((name) => `${state}/${name}`);
  const kept = [statePath(root, "config"), statePath(root, "roles")];
  for (const path of [launchFolder(root), ...inState.filter((path) => !kept.includes(path))])
    rmSync(path, { recursive: true, force: true });
  for (const path of [statePath(root, "roles"), state, `${root}/.worktrees`]) removeDurably(path);
  return [...worktrees, ...names, state];
}
