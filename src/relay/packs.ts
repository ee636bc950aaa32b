// Commits travel as thin packs: a git bundle, less the header that the envelope already has. Unpacking them ourselves
// lets every supported git check them, which fetching a bundle does only from 2.46 on.

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { ChildOptions } from "../system/child.ts";
import { errorMessage, Failure } from "../system/failure.ts";
import { MIB } from "../system/fs/read.ts";
import type { Checkout } from "../system/git/run.ts";
import { askGit, changeWithGit } from "../system/git/run.ts";
import { linesToText } from "../text/lines.ts";
import { oneLine } from "../text/wording.ts";

export interface Repository extends Checkout {
  signal?: AbortSignal;
}

/** What has arrived is kept from `git gc` by a ref here. */
export const KEPT_REFS = "refs/swarmforge/relay";

/** Git has found fault with what it was given, rather than with this machine. */
export class BadPack extends Error {}

const LOCAL_FAULT =
  /No space left|quota|Permission denied|Read-only|Input\/output|out of memory|Too many open|insufficient permission|unable to (write|create)|cannot lock/i;

async function git(
  { folder, env, signal }: Repository,
  args: string[],
  options: Pick<ChildOptions, "files" | "input">,
): Promise<string> {
  // The second setting is the first's name before git 2.36.
  const durably = ["--no-replace-objects", "-c", "core.fsync=all", "-c", "core.fsyncObjectFiles=true"];
  const checkout = { folder, env: { ...env, LC_ALL: "C" } };
  const { ok, stdout, stderr } = await changeWithGit(checkout, [...durably, ...args], { ...options, signal });
  if (ok) return stdout;
  const complaints = stderr.match(/(?<=^(?:fatal|error): ).*/gm);
  const reason = oneLine((complaints?.slice(0, 3).join("; ") ?? stderr.trim()).slice(0, 500));
  throw complaints && !LOCAL_FAULT.test(stderr) ? new BadPack(reason) : new Error(`git ${args[0]} failed: ${reason}`);
}

export function refuseShallow(checkout: Checkout): void {
  if (askGit(checkout, ["rev-parse", "--is-shallow-repository"]).trim() !== "true") return;
  const message = `${checkout.folder} is a shallow clone, so its commits are not whole. First run there: git fetch --unshallow`;
  throw new Failure("environment", "shallow-clone", message);
}

/** In order: each one's full hash, or undefined where this repository lacks it. */
export async function resolveAll(repository: Repository, revisions: string[]): Promise<(string | undefined)[]> {
  const input = linesToText(revisions.map((revision) => `${revision}^{commit}`));
  const answers = (await git(repository, ["cat-file", "--batch-check=%(objectname)"], { input })).split("\n");
  return revisions.map((_, index) => /^[0-9a-f]+$/.exec(answers[index] ?? "")?.[0]);
}

export const present = (hashes: (string | undefined)[]): string[] => [...new Set(hashes.flatMap((hash) => hash ?? []))];

/** Writes what `wanted` have beyond `base`. Gives those that exist here, in full, and the pack's size. */
export async function writePack(
  repository: Repository,
  path: string,
  wanted: string[],
  base: string[],
): Promise<{ commits: string[]; size: number }> {
  const known = wanted.map((short) => base.find((full) => full.startsWith(short)));
  if (known.every(Boolean)) return { commits: present(known), size: 0 };
  const found = await resolveAll(repository, [...wanted, ...base]);
  const [commits, had] = [present(found.slice(0, wanted.length)), present(found.slice(wanted.length))];
  if (commits.length === 0) return { commits, size: 0 };
  const output = openSync(path, "w");
  try {
    const input = linesToText([...commits, ...had.map((hash) => `^${hash}`)]);
    const packing = ["pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"];
    await git(repository, packing, { input, files: { output } });
    return { commits, size: fstatSync(output).size };
  } finally {
    closeSync(output);
  }
}

/** As git itself does, it keeps a pack of many objects whole, and makes loose objects of a few. */
export async function unpack(repository: Repository, path: string, isStrict: boolean): Promise<void> {
  const input = openSync(path, "r");
  try {
    const header = Buffer.alloc(12);
    readSync(input, header, 0, header.length, 0);
    const isSmall = header.readUInt32BE(8) < 100 && fstatSync(input).size < MIB;
    const command = isSmall ? ["unpack-objects", "-q"] : ["index-pack", "--stdin", "--fix-thin"];
    await git(repository, [...command, ...(isStrict ? ["--strict"] : [])], { files: { input } });
  } finally {
    closeSync(input);
  }
}

/** Gives each a ref, once it is known to be whole. */
export async function keepCommits(repository: Repository, commits: string[]): Promise<void> {
  const input = linesToText(commits.map((hash) => `${hash}^{commit}`));
  const walking = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
  await git(repository, walking, { input }).catch(async (error) => {
    // A broken ref of this repository's own fails it too.
    await git(repository, walking, {}).catch((own) =>
      Promise.reject(new Error(`git fails here: ${errorMessage(own)}`)),
    );
    throw error;
  });
  // A new name each time, so that a lock which a power cut has left on one blocks nothing.
  const refs = commits.map((hash) => `create ${KEPT_REFS}/${crypto.randomUUID()} ${hash}`);
  await git(repository, ["update-ref", "--stdin"], { input: linesToText(refs) });
}

/** Deletes the refs of commits that others there lead to, or every git command would slow down as they pile up. */
export async function tidyRefs(repository: Repository): Promise<void> {
  const listing = await git(repository, ["for-each-ref", "--format=%(objectname) %(refname)", KEPT_REFS], {});
  const refs = [...listing.matchAll(/^(\w+) (.+)$/gm)].map(([, hash = "", name]) => ({ hash, name }));
  if (refs.length < 2) return;
  const tips = await git(repository, ["merge-base", "--independent", ...present(refs.map(({ hash }) => hash))], {});
  const needed = new Set(tips.split("\n"));
  const spare = refs.filter(({ hash }) => !needed.delete(hash));
  if (spare.length > 0)
    await git(repository, ["update-ref", "--stdin"], { input: linesToText(spare.map(({ name }) => `delete ${name}`)) });
}
