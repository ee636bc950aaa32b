import { expect } from "bun:test";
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
import { Reassigner } from "../../src/daemon/services/reassigner.ts";
import { init } from "../../src/install/init.ts";
import { roleOf } from "../../src/protocol/formats/roles-tsv.ts";
import { isStalled, readStatus } from "../../src/report/status/status.ts";
import { Queue, unlessRefused } from "../support/in-process.ts";
import { git } from "../support/program.ts";
import { edit } from "../support/scratch.ts";
import { headersOf, placeOf } from "../support/swarm.ts";
import { TaskModel } from "./task-model.ts";

const ROLES = ["specifier", "coder", "cleaner", "tester"];

/** Real use cases, on real git, beside the model. Every task's state is compared after each command. */
export class Trial {
  happened = new Set();
  /** By commit: the tasks that it was made for. */
  madeFor = new Map();
  #ancestors = new Set();

  /** The workers whose agents are dead. */
  killed = new Set();

  constructor(profile, specs, maxReturns) {
    this.queue = new Queue(specs, { git: true, profile });
    this.queue.swarm.configure({ profile, approval: { after: ["specifier"] }, maxReturns });
    this.queue.open();
    this.model = new TaskModel(ROLES, {
      gate: "specifier",
      maxReturns,
      isMerged: (commit) => this.#ancestors.has(commit),
    });
    this.count = 0;
    for (const name of this.workers) this.model.current[name] = [];
  }

  tasksOf = (worker) => [...this.model.inHand(worker), ...this.model.claimable(worker)];

  get workers() {
    return this.queue.project.workers.map(({ name }) => name);
  }

  /** As the operator does it: by an edit to the conf, and `init`. */
  async changeWorkers(kind, pick) {
    const { queue, model } = this;
    const conf = `${queue.root}/swarmforge/swarmforge.conf`;
    const names = ROLES.slice(0, -1)
      .flatMap((role) => [role, `${role}@2`, `${role}@3`])
      .slice(1);
    const isSpare = (name) => this.workers.includes(name) && model.isPool(roleOf(name));
    const choices = names.filter(kind === "add" ? (own) => !this.workers.includes(own) : isSpare);
    const name = pick(choices.filter((own) => kind === "remove" && this.tasksOf(own).length > 0)) ?? pick(choices);
    if (!name) return;
    if (kind === "add") {
      edit(conf, RegExp(`^window ${roleOf(name)}\\b\\S* (\\S+) \\S+(.*)$`, "m"), `$&\nwindow ${name} $1 ${name}$2`);
      model.current[name] = [];
    } else {
      if (!this.killed.has(name)) await this.claim(name);
      if (model.inHand(name).length > 0) this.happened.add("removal in mid-work");
      edit(conf, RegExp(`^window ${name} .*\n`, "m"), "");
      model.removed(name);
      this.killed.delete(name);
    }
    await init(queue.caller, { roles: [] });
    queue.open();
  }

  /** The daemon's turn, with what it would have seen of the agents. */
  async reassign() {
    const { queue, model, killed } = this;
    const records = Object.fromEntries([...killed].map((name) => [name, { state: "gone" }]));
    const watch = { hasLooked: true, records };
    await new Reassigner(() => queue.context, { write() {} }, watch, { bell: { ring() {} } }).turn();
    for (const name of killed)
      if (this.workers.some((other) => roleOf(other) === roleOf(name) && !killed.has(other))) model.away(name);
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
  absorb(worker, told) {
    if (worker === ROLES[0]) this.readRoot();
    if (!told?.items?.length) return told;
    const ids = told.items.map(({ headers }) => (headers.from === "(New Task)" ? `start ${headers.task}` : headers.id));
    // Only what is to be merged is ever in two hands.
    for (const task of this.model
      .at("working", roleOf(worker))
      .filter(({ mail, finish }) => ids.includes(mail) && !finish))
      expect(task.worker).toBe(worker);
    this.model.claimed(worker, ids);
    for (const task of this.model.inHand(worker)) expect(told.items[0].headers.priority).toBe(task.priority);
    if (this.model.inHand(worker).length > 1) this.happened.add("batch");
    return told;
  }

  async claim(worker) {
    const told = this.absorb(worker, await unlessRefused(() => this.queue.run(claim, worker, {})));
    if (told?.status === "NO_TASK") expect(this.model.claimable(worker)).toEqual([]);
    await this.check();
    return told?.items.length > 0 ? told : undefined;
  }

  /** False if it was refused. */
  async command(worker, line, commit) {
    const { queue, model } = this;
    const [, name, ...words] = split(line);
    const inHand = model.inHand(worker);
    const run = {
      merge: () => merge({ ...queue.caller, role: worker }, { sender: words[0], commit: words[1] }),
      complete: () => queue.complete(worker),
      submit: async () => {
        const told = await queue.submit(worker, { to: words[1], task: words[3] });
        return told.status === "AUDIT_REQUIRED" ? queue.submit(worker, { to: words[1], task: words[3] }) : told;
      },
    };
    const told = await unlessRefused(run[name]);
    if (told?.queued)
      model.sent(
        inHand,
        worker,
        ROLES[ROLES.indexOf(roleOf(worker)) + 1] ?? ROLES[0],
        told.queued[0].id,
        commit,
        false,
      );
    if (told?.completed) {
      const dropped = model.heldBy(worker).filter((task) => !model.isOver(task));
      expect(told.dropped?.sort() ?? []).toEqual(dropped.map((task) => task.name).sort());
      if (dropped.length > 0) this.happened.add(dropped[0].finish ? "drop unmerged" : "drop");
      model.completed(worker);
    }
    this.absorb(worker, told);
    await this.check();
    return told !== undefined;
  }

  async work(worker, forgotten) {
    const { queue, model } = this;
    const told = await this.claim(worker);
    if (!told) return;
    if (forgotten !== "first")
      for (const line of told.first_commands) expect(await this.command(worker, line)).toBe(true);
    for (const { task, revert } of forgotten ? [] : (told.cancelled ?? [])) {
      for (const hash of revert) expect(this.madeFor.get(hash)).toEqual([task]);
      if (revert.length === 0) continue;
      git(queue.swarm.worktree(worker), "revert", "--no-edit", ...revert);
      this.happened.add("revert");
    }
    const inHand = model.inHand(worker);
    expect(told.then_commands.some((line) => line.includes(" submit "))).toBe(inHand.length > 0);
    const commit = inHand.length > 0 ? queue.swarm.commit(worker) : undefined;
    this.madeFor.set(
      commit,
      inHand.map(({ name }) => name),
    );
    for (const task of inHand) task.unsent.push(commit);
    const steps = forgotten === "submit" ? ["swarmforge complete"] : told.then_commands;
    for (const line of steps.filter((step) => forgotten !== "complete" || !step.endsWith(" complete"))) {
      const isTaken = await this.command(worker, line, commit);
      if (forgotten !== "first") expect(isTaken).toBe(true);
      if (!isTaken) return;
    }
  }

  async sendBack(worker, pick) {
    const { queue, model } = this;
    const task = (await this.claim(worker)) && pick(model.inHand(worker));
    const to = pick(ROLES.slice(0, ROLES.indexOf(roleOf(worker))));
    if (!task || !to) return;
    const told = await queue.run(returnTask, worker, { to, task: task.name, message: "Mend it." });
    model.sent([task], worker, to, told.queued[0].id, undefined, true);
    if (model.inHand(worker).length === 0) model.current[worker] = [];
    this.absorb(worker, told);
    this.happened.add("return");
  }

  async decide(held, isApproval) {
    const { queue, model } = this;
    if (!held) return;
    const { id, from, sent_by = from, follows = "" } = headersOf(held.path);
    if (from !== ROLES[0]) this.happened.add("held return");
    if (!isApproval) {
      await reject(queue.context, id, "Again.");
      const followed = follows.split(",").map((own) => this.starts.get(own) ?? own);
      model.reject(id, sent_by, followed);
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
    const living = this.workers.filter((name) => !this.killed.has(name));
    const busy = living.filter((name) => model.current[name].length + model.at("queued", roleOf(name)).length > 0);
    const worker = pick(busy) ?? ROLES[0];
    // Work that is some way down the line has more that can go wrong.
    const later = living.filter((name) => roleOf(name) !== ROLES[0] && this.tasksOf(name).length > 0);
    const again = later.filter((name) => this.tasksOf(name).some(({ returns }) => returns > 0));
    if (kind === "task") {
      const [name, priority] = [`task ${this.count++}`, number % 5 === 0 ? "20" : "50"];
      const after = number % 4 === 1 && model.tasks.size > 0 ? [pick(model.all())] : [];
      await task(queue.context, { name, priority, after: after.map((other) => other.name) });
      model.create(name, after, priority);
    } else if (kind === "deliver") {
      if (model.at("waiting").some(({ waitsFor }) => waitsFor.every(model.isOver))) this.happened.add("after");
      await queue.deliver();
      model.deliver();
      await this.reassign();
    } else if (kind === "cancel") {
      if (later.length > 0) await this.claim(pick(later));
      const open = model.all((own) => own.place !== "cancelled" && !model.isOver(own));
      const doomed = pick(open.filter(({ place, commits }) => place === "working" && commits.length > 0)) ?? pick(open);
      if (doomed) await cancel(queue.context, doomed.name);
      if (doomed) doomed.place = "cancelled";
    } else if (kind === "add" || kind === "remove") await this.changeWorkers(kind, pick);
    else if (kind === "kill") worker === ROLES[0] || this.killed.add(worker);
    else if (kind === "revive") this.killed.clear();
    else if (kind === "claim") await this.claim(worker);
    else if (kind === "return") await this.sendBack(pick(again) ?? pick(later) ?? worker, pick);
    else if (kind === "approve" || kind === "reject") await this.decide(pick(this.held()), kind === "approve");
    else if (kind === "retry") await this.retry(pick(this.stuck()));
    else if (kind === "prune") await this.prune();
    else await this.work(worker, kind.split("-")[1]);
    await this.check();
  }

  /** Obedient agents and an operator who approves all, until nothing is left to move. At first the master may not merge. */
  async drain(carelessRounds = 0) {
    const { model } = this;
    this.killed.clear();
    const isMoving = (task) =>
      /sent|queued|working|held/.test(task.place) || (task.place === "waiting" && task.waitsFor.every(model.isOver));
    for (let round = 0; model.all(isMoving).length > 0; round++) {
      expect(round).toBeLessThan(200);
      for (const held of this.held()) await this.decide(held, true);
      await this.step({ kind: "deliver", number: 0 });
      for (const worker of this.workers)
        await this.work(worker, round < carelessRounds && worker === ROLES[0] ? "first" : undefined);
    }
  }
}
