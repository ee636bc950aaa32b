import { identify } from "../../protocol/identify.ts";
import { cameOf } from "../../protocol/lineage.ts";
import { parseInstant } from "../../protocol/time.ts";
import { ambiguousId } from "../../store/mail/lookup.ts";
import { Failure } from "../../system/failure.ts";
import { compareText, quoted } from "../../text/wording.ts";
import type { Hop } from "./hops.ts";

export const createdAt = (hop: Hop): number => parseInstant(hop.created_at) ?? parseInstant(hop.enqueued_at) ?? 0;

/** The hops that `query` names. Part of an id must fit one handoff alone. */
function seedsFor(hops: Hop[], typed: string): Hop[] {
  const query = typed.trim();
  const { found, reading } = identify(query, hops, "trace");
  if (reading !== undefined && reading !== "part") return found;
  const ids = [...new Set(found.map(({ id }) => id))].sort();
  if (ids.length === 1) return hops.filter(({ id }) => id === ids[0]);
  if (ids.length > 1) throw ambiguousId(query, ids);
  const tasks = [...new Set(hops.flatMap(({ task }) => task ?? []))].slice(-5).map(quoted);
  const known = tasks.length > 0 ? ` Some tasks here: ${tasks.join(", ")}.` : "";
  throw new Failure("refused", "no-match", `No task, handoff or commit matches ${quoted(query)}.${known}`);
}

export function namesAnyOf(hops: Hop[], typed: string): boolean {
  const { reading } = identify(typed, hops, "trace");
  return reading !== undefined && reading !== "part";
}

/** Which hop led to which. `follows` says so; without it, the link is inferred from what the sender held at the time. */
export class Descent {
  private readonly byId: Map<string, Hop[]>;
  private readonly followers = new Map<string, Hop[]>();
  private readonly timelines = new Map<string, { at: number; hop: Hop }[]>();

  constructor(private readonly hops: Hop[]) {
    this.byId = Map.groupBy(hops, ({ id }) => id);
    for (const hop of hops) {
      for (const id of hop.follows) this.followers.set(id, [...(this.followers.get(id) ?? []), hop]);
    }
  }

  siblings(hop: Hop): Hop[] {
    return this.byId.get(hop.id) ?? [];
  }

  statedParents(hop: Hop): Hop[] {
    return hop.follows.flatMap((id) => this.byId.get(id) ?? []).filter(({ recipient }) => recipient === hop.from);
  }

  children(hop: Hop): Hop[] {
    const stated = (this.followers.get(hop.id) ?? []).filter(({ from }) => from === hop.recipient);
    const start = parseInstant(hop.dequeued_at);
    if (start === undefined) return stated;
    const end = hop.state === "completed" ? (parseInstant(hop.completed_at) ?? start) : Number.POSITIVE_INFINITY;
    const sent = this.unlinkedFrom(hop.recipient);
    let [low, high] = [0, sent.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((sent[middle]?.at ?? 0) < start) low = middle + 1;
      else high = middle;
    }
    for (let next = sent[low]; next && next.at <= end; next = sent[++low]) {
      // A role can start another task while it holds this one; only a batch goes on under another task's name.
      if (hop.place.isBatch || next.hop.keys.length === 0 || cameOf(next.hop, hop)) stated.push(next.hop);
    }
    return stated;
  }

  private unlinkedFrom(role: string): { at: number; hop: Hop }[] {
    let timeline = this.timelines.get(role);
    if (!timeline) {
      timeline = this.hops
        .filter((hop) => hop.from === role && hop.follows.length === 0)
        .map((hop) => ({ at: createdAt(hop), hop }));
      this.timelines.set(
        role,
        timeline.sort((a, b) => a.at - b.at),
      );
    }
    return timeline;
  }
}

/** The hops of the task that `query` names, all that came of them, and where they came from; in time order. */
export function journeyOf(hops: Hop[], descent: Descent, query: string): Hop[] {
  const seeds = seedsFor(hops, query);
  const carriesOnly = seeds.some(({ keys }) => keys.indexOf(query.trim()) > 0);
  const keys = new Set(carriesOnly ? [query.trim()] : seeds.flatMap(({ keys: [own] }) => own ?? []));
  const ofTask = (hop: Hop): boolean => hop.keys.some((key) => keys.has(key));
  const journey = new Set([...seeds, ...hops.filter(ofTask)]);
  const before = new Set(journey);
  // A batch's other tasks are no part of this one's past. A task that was renamed on the way is.
  for (const hop of before) {
    const parents = descent.statedParents(hop);
    if (!parents.some(ofTask)) for (const parent of parents) before.add(parent);
  }
  for (const hop of journey) {
    const children = descent.children(hop);
    // What came of a batch is another task's, if it is a return of that one or this one went on by itself.
    const isOthers = (child: Hop): boolean =>
      child.keys.length > 0 &&
      !ofTask(child) &&
      (hop.keys.length > 1 || hop.place.isBatch) &&
      (child.course === "return" || children.some(ofTask));
    for (const next of [...descent.siblings(hop), ...children.filter((child) => !isOthers(child))]) journey.add(next);
  }
  const timed = [...before.union(journey)].map((hop) => ({ hop, at: createdAt(hop) }));
  return timed.sort((a, b) => a.at - b.at || compareText(a.hop.id, b.hop.id)).map(({ hop }) => hop);
}
