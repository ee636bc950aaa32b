// A link is all that two machines must remember of each other: what each has sent, what has had its receipt, and which
// work is lent. It is one file, and changes in one journal entry with the mail that it is about.

import { statePath } from "../project/layout.ts";
import type { Worker } from "../project/roles.ts";
import { allTaskKeysOf } from "../protocol/fields.ts";
import type { Handoff } from "../protocol/handoff.ts";
import { header } from "../protocol/handoff.ts";
import { bestEffort, Failure } from "../system/failure.ts";
import { nameOf } from "../system/fs/paths.ts";
import { MIB, readText } from "../system/fs/read.ts";
import { pathsInFlux, takeAllOrNone } from "./journal/journal.ts";
import type { Step } from "./journal/steps.ts";
import type { Work } from "./mail/work.ts";
import { currentWork } from "./mail/work.ts";

const FORMAT = 1;

/** How long a receipt, or a machine, may stay away before that is a stall. */
export const MACHINE_PATIENCE_MS = 60_000;

export const INVITE_AGAIN = "At home, make a new token with swarmforge hub invite, and join with that.";

/** An item's place in one direction of a link. The id is random, so a copy of a folder cannot pass for the original. */
export interface Position {
  seq: number;
  id: string;
}

export interface Spooled<Item> extends Position {
  at: number;
  item: Item;
}

/** Work that the home has claimed for a worker of the machine. */
export interface Claim {
  worker: string;
  /** The `seq` of the item that first carried it, and of the latest that must be seen even if it has been completed. */
  number: number;
  edition: number;
  /** The name of its file or batch, and of the files that are not completed. */
  work: string;
  files: string[];
  /** Its handoffs' ids, and its tasks' keys, ids and names. */
  keys: string[];
  /** The rejections and cancellations that the machine has been told of. */
  news: string[];
  /** At home: a git handoff has come of it. */
  isHandedOn?: true;
}

export interface Link<Item = unknown> {
  format: typeof FORMAT;
  /** Each invitation begins a new link. */
  invite: string;
  receipted: Position;
  /** Ours that have had no receipt, in order. */
  pending: Spooled<Item>[];
  /** The last of theirs that has taken effect here. */
  received: Position;
  /** Commits that both sides have, the latest first. */
  shared: string[];
  claims: Claim[];
  /** The latest claims that have ended. */
  former: (Pick<Claim, "worker" | "number" | "work" | "keys"> & { isTakenBack?: true })[];
  /** At home: a digest of the roles and settings that were sent last. */
  setup?: string;
}

export function linkPath(root: string, peer: string): string {
  return `${statePath(root, "links")}/${peer}.json`;
}

export function newLink(invite: string, shared: string[] = []): Link {
  const start = { seq: 0, id: "" };
  return { format: FORMAT, invite, receipted: start, pending: [], received: start, shared, claims: [], former: [] };
}

export function readLink<Item>(root: string, peer: string): Link<Item> | undefined {
  const path = linkPath(root, peer);
  const text = readText(path, 256 * MIB);
  const link = text === undefined ? undefined : bestEffort(() => JSON.parse(text));
  if (text === undefined || link?.format === FORMAT) return link;
  const message = `${path} is damaged, or is of a later version. Use the swarmforge that wrote it, or invite the machine again.`;
  throw new Failure("environment", "unreadable-file", message);
}

export function linkStep(root: string, peer: string, link: Link): Step {
  return { do: "write", path: linkPath(root, peer), text: JSON.stringify(link) };
}

/** `change` edits the link, and gives the steps that must happen with that or not at all. Call with the queue locked. */
export function changeLink<Item>(
  root: string,
  peer: string,
  invite: string,
  change: (link: Link<Item>) => Step[],
): Link<Item> {
  if (pathsInFlux(root).has(linkPath(root, peer))) throw new Error("an earlier change cannot be finished yet");
  const link = readLink<Item>(root, peer);
  if (link?.invite !== invite) throw new Failure("refused", "link-ended", "this invitation has been replaced");
  const before = JSON.stringify(link);
  const steps = change(link);
  takeAllOrNone(root, JSON.stringify(link) === before ? steps : [...steps, linkStep(root, peer, link)]);
  return link;
}

export const nextSeq = ({ pending, receipted }: Link): number => (pending.at(-1) ?? receipted).seq + 1;

export function spool<Item>(link: Link<Item>, item: Item): void {
  link.pending.push({ seq: nextSeq(link), id: crypto.randomUUID(), at: Date.now(), item });
}

/** Undefined once it is completed, or has been taken back. */
export function workOfClaim(worker: Worker | undefined, claim: Pick<Claim, "work"> | undefined): Work | undefined {
  return worker && claim && currentWork(worker).find(({ path }) => nameOf(path) === claim.work);
}

type Keyed = { id: string; name: string };

/** All by which a handoff can show that it is about this work. */
export function keysOf(mail: { handoff: Handoff }[], item: { records: Keyed[]; cards: { card: Keyed }[] }): string[] {
  const tasks = [...item.records, ...item.cards.map(({ card }) => card)];
  const named = mail.flatMap(({ handoff }) => [header(handoff, "id") ?? [], allTaskKeysOf(handoff)].flat());
  return [...new Set([...named, ...tasks.flatMap(({ id, name }) => [id, name])])];
}

const FORMER_KEPT = 32;

export function endClaim(link: Link, claim: Claim, isTakenBack?: true): void {
  const { worker, number, work, keys } = claim;
  link.claims = link.claims.filter((other) => other !== claim);
  link.former = [{ worker, number, work, keys, isTakenBack }, ...link.former].slice(0, FORMER_KEPT);
}
