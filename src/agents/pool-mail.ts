import type { Role, Worker } from "../project/roles.ts";
import { priorityInName } from "../protocol/names.ts";
import { keeperOf, waitingNames } from "../store/mail/inbox.ts";
import { exists, statOf } from "../system/fs/read.ts";
import { compareText } from "../text/wording.ts";
import type { Candidate } from "./allotment.ts";
import { allot } from "./allotment.ts";

/** What a worker of a pool is woken for. */
export interface Share {
  /** The last in order, which is claimed last. */
  witness: string;
  /** The same for as long as there has been mail without a break, and the worker has claimed none. One wake covers that. */
  spell: string;
}

/** A folder's time is only as fine as the kernel's tick. */
const SETTLED_MS = 100;

/** Shares one pool's waiting mail among its workers, again and again, without listing a queue that has not changed. */
export class PoolMail {
  private listing:
    | { changedAt?: number; lasts: Map<Worker | undefined, string>; claims: number; role: Role }
    | undefined;
  private shares = new Map<string, Share>();

  /** As it was last listed. */
  get isEmpty(): boolean {
    return this.listing?.lasts.size === 0;
  }

  /** By worker. `candidateFor` describes one that is free, and gives nothing for one that is not. */
  share(role: Role, candidateFor: (worker: Worker) => Candidate | undefined): Map<string, Share> {
    const { lasts, claims } = this.list(role);
    const sharers = claims > 0 ? role.workers.filter((worker) => !lasts.has(worker)) : [];
    const free = sharers.flatMap((worker) => candidateFor(worker) ?? []);
    const chosen = allot(free, claims);
    const shares = new Map<string, Share>();
    for (const worker of lasts.size > 0 ? role.workers : []) {
      const isPassedOver = !chosen.has(worker.name) && free.some(({ name }) => name === worker.name);
      const last = lasts.get(worker) ?? (isPassedOver ? undefined : lasts.get(undefined));
      if (last === undefined) continue;
      const [former, witness] = [this.shares.get(worker.name), role.mailbox.file("inbox/new", last)];
      const claimed = `${worker.name} ${statOf(worker.mailbox.folder("inbox/marks"))?.mtimeMs} `;
      const isUnbroken = former?.spell.startsWith(claimed) && (former.witness === witness || exists(former.witness));
      shares.set(worker.name, { witness, spell: former && isUnbroken ? former.spell : claimed + last });
    }
    this.shares = shares;
    return shares;
  }

  private list(role: Role): NonNullable<PoolMail["listing"]> {
    const changedAt = statOf(role.mailbox.folder("inbox/new"))?.mtimeMs;
    if (this.listing?.role === role && changedAt !== undefined && this.listing.changedAt === changedAt)
      return this.listing;
    const isSettled = Date.now() - (changedAt ?? 0) > SETTLED_MS;
    const byKeeper = Map.groupBy(waitingNames(role), (name) => keeperOf(role, name));
    const open = byKeeper.get(undefined) ?? [];
    this.listing = {
      role,
      changedAt: isSettled ? changedAt : undefined,
      lasts: new Map(
        [...byKeeper].map(([keeper, names]) => [keeper, names.reduce((a, b) => (compareText(a, b) < 0 ? b : a))]),
      ),
      claims: role.mode === "batch" ? new Set(open.map(priorityInName)).size : open.length,
    };
    return this.listing;
  }
}
