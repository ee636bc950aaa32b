import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { split } from "shlex";
import { claim } from "../../src/app/agent/claim.ts";
import { merge } from "../../src/app/agent/merge.ts";
import { returnTask } from "../../src/app/agent/return.ts";
import { approvals } from "../../src/app/operator/approvals.ts";
import { approve } from "../../src/app/operator/approve.ts";
import { cancel } from "../../src/app/operator/cancel.ts";
import { pruneHistory } from "../../src/app/operator/prune.ts";
import { reject } from "../../src/app/operator/reject.ts";
import { retry } from "../../src/app/operator/retry.ts";
import { task } from "../../src/app/operator/task.ts";
import { isStalled, readStatus } from "../../src/report/status/status.ts";
import { readCards } from "../../src/store/board.ts";
import { Queue, unlessRefused } from "../support/in-process.ts";
import { git } from "../support/program.ts";
import { cleanUp, onCleanUp } from "../support/scratch.ts";
import { headersOf, placeOf } from "../support/swarm.ts";
import { TaskModel } from "./task-model.ts";

const SEED = Number(process.env.MODEL_SEED ?? 20270102);
const RUNS = Number(process.env.MODEL_RUNS ?? 3);
const ROLES = ["specifier", "coder", "cleaner", "tester"];

const times = (count, kind) => Array(count).fill(kind);
const KINDS = [
  ...[
    times(5, "task"),
    times(14, "obey"),
    times(9, "deliver"),
    times(3, "claim"),
    times(6, "return"),
    times(4, "approve"),
  ],
  ...[
    "forget-first",
    "forget-first",
    "forget-submit",
    "forget-complete",
    "reject",
    "cancel",
    "cancel",
    "retry",
    "retry",
    "prune",
  ],
].flat();

/** Real use cases, on real git, beside the model. Every task's state is compared after each command. */
class Trial {
  happened = new Set();
  /** By commit: the tasks that it was made for. */
  madeFor = new Map();
  #ancestors = new Set();

  constructor(profile, batchers) {
    const roles = ROLES.map((role) => (batchers.includes(role) ? `${role}:batch` : role));
    this.queue = new Queue(roles, { git: true, profile });
    this.queue.swarm.configure({ profile, approval: { after: ["specifier"] }, maxReturns: 2 });
    this.queue.open();
    this.model = new TaskModel(ROLES, {
      gate: "specifier",
      maxReturns: 2,
      isMerged: (commit) => this.#ancestors.has(commit),
    });
    this.count = 0;
  }

  readRoot() {
    this.#ancestors = new Set(
      git(this.queue.root, "rev-list", "HEAD")
        .split("\n")
        .map((hash) => hash.slice(0, 10)),
    );
  }

  async check() {
    const { model } = this;
    const status = await readStatus(this.queue.context);
    expect(Object.fromEntries(status.tasks.map((task) => [task.name, placeOf(task)]))).toEqual(
      Object.fromEntries(model.all().map((task) => [task.name, model.placeOf(task)])),
    );
    const stalls = status.stalls.filter(({ code }) => code !== "daemon-down");
    expect(isStalled({ ...status, stalls })).toBe(model.needsPerson());
  }

  /** Takes in any work that an answer shows. */
  absorb(role, told) {
    if (role === ROLES[0]) this.readRoot();
    if (!told?.items?.length) return told;
    const ids = told.items.map(({ headers }) => (headers.from === "(New Task)" ? `start ${headers.task}` : headers.id));
    this.model.claimed(role, ids);
    for (const task of this.model.inHand(role)) expect(told.items[0].headers.priority).toBe(task.priority);
    if (this.model.inHand(role).length > 1) this.happened.add("batch");
    return told;
  }

  async claim(role) {
    const told = this.absorb(role, await unlessRefused(() => this.queue.run(claim, role, {})));
    await this.check();
    return told?.items.length > 0 ? told : undefined;
  }

  /** False if it was refused. */
  async command(role, line, commit) {
    const { queue, model } = this;
    const [, name, ...words] = split(line);
    const inHand = model.inHand(role);
    const run = {
      merge: () => merge({ ...queue.caller, role }, { sender: words[0], commit: words[1] }),
      complete: () => queue.complete(role),
      submit: async () => {
        const told = await queue.submit(role, { to: words[1], task: words[3] });
        return told.status === "AUDIT_REQUIRED" ? queue.submit(role, { to: words[1], task: words[3] }) : told;
      },
    };
    const told = await unlessRefused(run[name]);
    if (told?.queued)
      model.sent(inHand, role, ROLES[ROLES.indexOf(role) + 1] ?? ROLES[0], told.queued[0].id, commit, false);
    if (told?.completed) {
      const dropped = model.at("working", role).filter((task) => !model.isOver(task));
      expect(told.dropped?.sort() ?? []).toEqual(dropped.map((task) => task.name).sort());
      if (dropped.length > 0) this.happened.add(dropped[0].finish ? "drop unmerged" : "drop");
      model.completed(role);
    }
    this.absorb(role, told);
    await this.check();
    return told !== undefined;
  }

  async work(role, forgotten) {
    const { queue, model } = this;
    const told = await this.claim(role);
    if (!told) return;
    if (forgotten !== "first")
      for (const line of told.first_commands) expect(await this.command(role, line)).toBe(true);
    for (const { task, revert } of forgotten ? [] : (told.cancelled ?? [])) {
      for (const hash of revert) expect(this.madeFor.get(hash)).toEqual([task]);
      if (revert.length === 0) continue;
      git(queue.swarm.worktree(role), "revert", "--no-edit", ...revert);
      this.happened.add("revert");
    }
    const inHand = model.inHand(role);
    expect(told.then_commands.some((line) => line.includes(" submit "))).toBe(inHand.length > 0);
    const commit = inHand.length > 0 ? queue.swarm.commit(role) : undefined;
    this.madeFor.set(
      commit,
      inHand.map(({ name }) => name),
    );
    for (const task of inHand) task.commits.push(commit);
    const steps = forgotten === "submit" ? ["swarmforge complete"] : told.then_commands;
    for (const line of steps.filter((step) => forgotten !== "complete" || !step.endsWith(" complete"))) {
      const isTaken = await this.command(role, line, commit);
      if (forgotten !== "first") expect(isTaken).toBe(true);
      if (!isTaken) return;
    }
  }

  async sendBack(role, pick) {
    const { queue, model } = this;
    const task = (await this.claim(role)) && pick(model.inHand(role));
    const to = pick(ROLES.slice(0, ROLES.indexOf(role)));
    if (!task || !to) return;
    const told = await queue.run(returnTask, role, { to, task: task.name, message: "Mend it." });
    model.sent([task], role, to, told.queued[0].id, undefined, true);
    if (model.inHand(role).length === 0) model.current[role] = [];
    this.absorb(role, told);
    this.happened.add("return");
  }

  async decide(held, isApproval) {
    const { queue, model } = this;
    if (!held) return;
    const { id, from, follows = "" } = headersOf(held.path);
    if (from !== ROLES[0]) this.happened.add("held return");
    if (!isApproval) {
      await reject(queue.context, id, "Again.");
      const followed = follows.split(",").map((own) => this.starts.get(own) ?? own);
      model.reject(id, from, followed);
      return void this.happened.add("reject");
    }
    await approve(queue.context, [id]).catch((error) => {
      expect(error.code).toBe("carries-other-work");
      for (const { task, commits } of error.details.carried)
        for (const hash of commits) expect(this.madeFor.get(hash.slice(0, 10))).toContain(task);
      return approve(queue.context, [id], true);
    });
    model.approve(id);
  }

  /** By id, the notes that start tasks. */
  get starts() {
    const notes = this.queue.mail(ROLES[0], "sent").map(({ path }) => headersOf(path));
    return new Map(notes.filter(({ from }) => from === "(New Task)").map(({ id, task }) => [id, `start ${task}`]));
  }

  async retry(task) {
    if (!task) return;
    await retry(this.queue.context, task.name);
    this.model.retry(task);
    this.happened.add("retry");
  }

  async prune() {
    const { model } = this;
    for (const name of (await pruneHistory(this.queue.context, 0, false)).json().tasks) {
      const task = model.tasks.get(name);
      expect(task.place === "cancelled" || model.isOver(task)).toBe(true);
      model.tasks.delete(name);
      this.pruned.push(task);
      this.happened.add("prune");
    }
  }

  pruned = [];
  held = () => approvals(this.queue.context).json().approvals;
  stuck = () => this.model.all((task) => /^dropped/.test(this.model.placeOf(task)));

  async step({ kind, number }) {
    const { queue, model } = this;
    const pick = (items) => items[number % items.length];
    const busy = ROLES.filter((role) => model.current[role].length + model.at("queued", role).length > 0);
    const role = pick(busy) ?? ROLES[0];
    if (kind === "task") {
      const [name, priority] = [`task ${this.count++}`, number % 5 === 0 ? "20" : "50"];
      const after = number % 4 === 1 && model.tasks.size > 0 ? [pick(model.all())] : [];
      await task(queue.context, { name, priority, after: after.map((other) => other.name) });
      model.create(name, after, priority);
    } else if (kind === "deliver") {
      if (model.at("waiting").some(({ waitsFor }) => waitsFor.every(model.isOver))) this.happened.add("after");
      await queue.deliver();
      model.deliver();
    } else if (kind === "cancel") {
      const open = model.all((own) => own.place !== "cancelled" && !model.isOver(own));
      const doomed = pick(open.filter(({ place, commits }) => place === "working" && commits.length > 0)) ?? pick(open);
      if (doomed) await cancel(queue.context, doomed.name);
      if (doomed) doomed.place = "cancelled";
    } else if (kind === "claim") await this.claim(role);
    else if (kind === "return") await this.sendBack(role, pick);
    else if (kind === "approve" || kind === "reject") await this.decide(pick(this.held()), kind === "approve");
    else if (kind === "retry") await this.retry(pick(this.stuck()));
    else if (kind === "prune") await this.prune();
    else await this.work(role, kind.split("-")[1]);
    await this.check();
  }

  /** Obedient agents and an operator who approves all, until nothing is left to move. At first the master may not merge. */
  async drain(carelessRounds = 0) {
    const { model } = this;
    const isMoving = (task) =>
      /sent|queued|working|held/.test(task.place) || (task.place === "waiting" && task.waitsFor.every(model.isOver));
    for (let round = 0; model.all(isMoving).length > 0; round++) {
      expect(round).toBeLessThan(200);
      for (const held of this.held()) await this.decide(held, true);
      await this.step({ kind: "deliver", number: 0 });
      for (const role of ROLES)
        await this.work(role, round < carelessRounds && role === ROLES[0] ? "first" : undefined);
    }
  }
}

/** Mail goes in the order of its times, so only a clock that ticks the same way each time makes a seed repeat a run. */
function useSteadyClock() {
  const realNow = Date.now;
  let now = Math.floor(realNow() / 60_000) * 60_000 - 600_000;
  Date.now = () => ++now;
  onCleanUp(() => (Date.now = realNow));
}

const happened = new Set();

test.each([
  ["basic", ["cleaner"]],
  ["basic", ["specifier", "tester"]],
  ["managed", ["coder", "tester"]],
])(
  "each task is where a model says, at every step (%s, with batches at %p)",
  async (profile, batchers) => {
    const step = fc.record({ kind: fc.noBias(fc.constantFrom(...KINDS)), number: fc.noBias(fc.nat(1000)) });
    const property = fc.asyncProperty(fc.array(step, { minLength: 110, maxLength: 130 }), async (steps) => {
      useSteadyClock();
      const trial = new Trial(profile, batchers);
      const { model, queue } = trial;
      for (const own of steps) await trial.step(own);
      await trial.drain(6);
      const isBehindTrouble = ({ place, waitsFor }) => place === "waiting" && !waitsFor.every(model.isOver);
      for (const own of model.all((other) => !isBehindTrouble(other)))
        expect(model.placeOf(own)).toMatch(/^(done|cancelled|dropped)/);

      for (let left = [0]; left.length > 0; await trial.drain()) {
        left = [...trial.stuck(), ...model.at("waiting")];
        await trial.retry(left[0]);
      }
      for (const own of [...model.all(), ...trial.pruned].filter(({ place }) => place !== "cancelled"))
        expect([own.name, own.commits.filter((commit) => !model.isMerged(commit))]).toEqual([own.name, []]);
      for (const role of ROLES) while (await trial.claim(role)) await trial.work(role);
      await trial.prune();
      expect((await queue.doctor("check")).findings.filter(({ severity }) => severity !== "info")).toEqual([]);
      expect([model.all(), readCards(queue.root)]).toEqual([[], []]);
      for (const kind of trial.happened) happened.add(kind);
      await cleanUp();
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
  },
  3_600_000,
);

test("those runs met every kind of event", () => {
  const kinds = [
    "after",
    "batch",
    "drop",
    "drop unmerged",
    "held return",
    "prune",
    "reject",
    "retry",
    "return",
    "revert",
  ];
  expect([...happened].sort()).toEqual(kinds);
});
