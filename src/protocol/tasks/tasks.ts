import type { Card } from "../cards.ts";
import { DONE_LANE } from "../cards.ts";
import { allTaskKeysOf, isGitHandoff, taskKeyOf } from "../fields.ts";
import type { Handoff } from "../handoff.ts";
import { header } from "../handoff.ts";
import type { Task } from "./task.ts";
import { finishOf, unwantedStretchesOf } from "./task.ts";

/** Each can be made twice with the same result. */
export type TaskChange = { put: Task } | { forget: string };

/** For a task whose card or name goes. Its record stays for as long as a gate must know its commits. */
export function retirementOf(task: Task, now: number): TaskChange[] {
  const kept = { ...task, id: `${task.id} ${now}`, isRetired: true as const };
  return [{ forget: task.id }, ...(unwantedStretchesOf(task).length > 0 ? [{ put: kept }] : [])];
}

/** A git handoff makes a task of any name. A note can only be about one that exists. */
export function isTaskMail(handoff: Handoff, task: Task, tasks: Tasks): boolean {
  return isGitHandoff(handoff) || tasks.isRecorded(task) || tasks.cardOf(task) !== undefined;
}

/** A project's cards and records, as one set of tasks. A task that is done and merged needs only its card. */
export class Tasks {
  private readonly byId = new Map<string, Task>();
  private byName: Map<string, Task> | undefined;
  private board: { cards: Card[] | undefined; byId?: Map<string, Card>; byName?: Map<string, Card> } | undefined;

  /** An agent's command seldom needs the cards, so they are read only once they are asked for. */
  constructor(
    records: Task[],
    private readonly loadCards: () => Card[] | undefined,
  ) {
    for (const task of records) this.byId.set(task.id, task);
  }

  /** Undefined where the project has no board. */
  get cards(): Card[] | undefined {
    this.board ??= { cards: this.loadCards() };
    return this.board.cards;
  }

  get records(): Task[] {
    return [...this.byId.values()];
  }

  isRecorded({ id }: Task): boolean {
    return this.byId.has(id);
  }

  cardOf({ id }: Pick<Task, "id">): Card | undefined {
    const { cards, board } = this;
    if (!cards || !board) return undefined;
    board.byId ??= new Map(cards.toReversed().map((card) => [card.id, card]));
    return board.byId.get(id);
  }

  private cardNamed(name: string): Card | undefined {
    const { cards, board } = this;
    if (!cards || !board) return undefined;
    board.byName ??= new Map(cards.toReversed().map((card) => [card.name.toLowerCase(), card]));
    return board.byName.get(name.toLowerCase());
  }

  private recordNamed(name: string): Task | undefined {
    this.byName ??= new Map(this.records.flatMap((task) => (task.isRetired ? [] : [[task.name.toLowerCase(), task]])));
    return this.byName.get(name.toLowerCase());
  }

  forCard({ id, name }: Card): Task {
    return this.byId.get(id) ?? { id, name, legs: [] };
  }

  /** The task whose id or name is `key`, else the one called `name`. Names match in any case. */
  find(key: string, name: string = key): Task | undefined {
    const known = this.byId.get(key) ?? this.recordNamed(key);
    if (known) return known;
    const card = this.cardOf({ id: key }) ?? this.cardNamed(key) ?? this.cardNamed(name);
    return card && this.forCard(card);
  }

  /** Like `find`, but mail alone also makes a task. */
  named(key: string, name: string = key): Task {
    return this.find(key, name) ?? { id: key, name, legs: [] };
  }

  /** The tasks of a handoff, its own first, each with the key that names it there. */
  keyed(handoff: Handoff): { key: string; task: Task }[] {
    const own = taskKeyOf(handoff);
    return allTaskKeysOf(handoff).map((key) => ({
      key,
      task: this.named(key, (key === own && header(handoff, "task")) || key),
    }));
  }

  of(handoff: Handoff): Task[] {
    return this.keyed(handoff).map(({ task }) => task);
  }

  isIn(handoff: Handoff, task: Task): boolean {
    return this.of(handoff).some(({ id }) => id === task.id);
  }

  /** The ids of those that another task waits for. */
  awaited(): Set<string> {
    return new Set(this.records.flatMap(({ waits }) => waits?.after ?? []));
  }

  isDone(task: Task): boolean {
    const lane = this.cardOf(task)?.lane;
    return lane === undefined ? finishOf(task) !== undefined && !task.dropped && !task.cancelled : lane === DONE_LANE;
  }

  /** Its card was deleted. A task that never had one is known by its name alone. */
  isOrphan(task: Task): boolean {
    return this.cards !== undefined && task.id !== task.name && !this.cardOf(task);
  }

  apply(change: TaskChange): void {
    if ("put" in change) this.byId.set(change.put.id, change.put);
    else this.byId.delete(change.forget);
    const named = "put" in change && !change.put.isRetired ? change.put : undefined;
    if (named) this.byName?.set(named.name.toLowerCase(), named);
    else this.byName = undefined;
  }
}
