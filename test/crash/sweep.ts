import { readdirSync } from "node:fs";
import { approvals } from "../../src/app/operator/approvals.ts";
import { approve } from "../../src/app/operator/approve.ts";
import { readStatus } from "../../src/report/status/status.ts";
import { readCards } from "../../src/store/board.ts";
import { disk } from "../../src/system/fs/disk.ts";
import { subjectOf, unlessRefused } from "../support/in-process.ts";
import { placeOf } from "../support/swarm.ts";
import { ModelDisk, materialise } from "./model-disk.ts";

/** Runs `action` with every disk call going through `intercept`. */
async function intercepting(intercept, action) {
  const real = { ...disk };
  for (const call of Object.keys(real)) disk[call] = (...args) => intercept({ call, args }, () => real[call](...args));
  try {
    return await action();
  } finally {
    Object.assign(disk, real);
  }
}

/** Stops one operation at each of its disk calls, and judges what ordinary commands then make of the tree. */
export class Sweep {
  counts = { calls: 0, kills: 0, powerCuts: 0, errors: 0 };
  violations = [];
  #judged = new Set();

  constructor(queue, scenario) {
    this.queue = queue;
    this.scenario = scenario;
  }

  /** Records the operation, and learns the only two outcomes allowed: as if it never ran, and as if it finished. */
  async prepare() {
    const { queue, scenario } = this;
    this.start = new ModelDisk(queue.root);
    this.shownAtStart = new Set(queue.shown);
    this.untouched = await this.recover();
    this.reset(this.start.afterKill());
    this.log = [];
    const record = (entry, perform) => {
      perform();
      this.log.push(entry);
    };
    await intercepting(record, () => scenario.act(queue, () => (this.printedAt = this.log.length)));
    this.shownAtEnd = new Set(queue.shown);
    this.counts.calls = this.log.length;
    this.finished = await this.recover();
    return this;
  }

  reset(tree, shown = this.shownAtStart) {
    materialise(this.queue.root, tree);
    this.queue.open();
    this.queue.shown = new Set(shown);
  }

  /** The operator approves, the daemon delivers, and each agent, at its most careless, completes before it claims. */
  async recover() {
    const { queue, scenario } = this;
    await scenario.rerun?.(queue);
    queue.open();
    await queue.deliver();
    const held = approvals(queue.context).json().approvals;
    for (const { id } of held) await approve(queue.context, [id]);
    if (held.length > 0) await queue.deliver();
    const outcome = {};
    // Before the careless agents below drop every task that they are given.
    if (scenario.showsTasks)
      outcome.tasks = (await readStatus(queue.context)).tasks.map((task) => `${task.name} ${placeOf(task)}`);
    for (const { name, workers } of queue.project.roles) {
      for (const worker of workers) {
        do await unlessRefused(() => queue.complete(worker.name));
        while ((await queue.claim(worker.name)).length > 0);
      }
      const done = queue.mail(name, "inbox/completed").map(subjectOf).sort();
      if (done.length > 0) outcome[name] = done;
      const blind = done.filter((subject) => ![...queue.shown].some((shown) => shown.startsWith(`${name} ${subject}`)));
      if (blind.length > 0) outcome.completedUnseen = blind;
    }
    const files = readdirSync(queue.root, { recursive: true }).filter((path) => path.endsWith(".handoff"));
    const elsewhere = files
      .filter((path) => !/\/(completed|sent|set_aside)\//.test(path))
      .map((path) => path.split("/").at(-2));
    if (elsewhere.length > 0) outcome.elsewhere = elsewhere.sort();
    const cards = readCards(queue.root)?.map(
      ({ name, lane, audits }) => `${name} ${lane}${scenario.countsAudits ? ` ${audits}` : ""}`,
    );
    if (cards?.length > 0) outcome.cards = cards;
    const rejections = [...queue.shown].filter((shown) => shown.endsWith("(rejected)"));
    if (rejections.length > 0) outcome.rejections = rejections;
    return { ...outcome, ...scenario.observe?.(queue) };
  }

  /** Most faults leave what another has left, but for times and ids. Each such state is judged once. */
  isNew(tree, shown, wasReported) {
    const state = JSON.stringify([tree, [...shown], wasReported]);
    const key = Bun.hash(state.replace(/T[\d:.]{6,}Z|\b[\da-f]{10,}\b|-\w+-\d+\.tmp/g, ""));
    return !this.#judged.has(key) && Boolean(this.#judged.add(key));
  }

  async judge(what, wasReported) {
    const { queue, scenario } = this;
    const complain = (problem) => this.violations.push(`${what}: ${problem}`);
    try {
      if (!scenario.startsWithErrors) for (const error of await queue.errors()) complain(`before recovery, ${error}`);
      const outcome = await this.recover();
      const allowed = wasReported ? [this.finished] : [this.finished, this.untouched];
      if (!allowed.some((expected) => Bun.deepEquals(expected, outcome))) complain(JSON.stringify(outcome));
      for (const error of await queue.errors()) complain(`after recovery, ${error}`);
    } catch (error) {
      complain(`jammed: ${error.message}`);
    }
  }

  /** A kill, and every distinct power cut, before each call and after the last. */
  async crashes(log = this.log) {
    const model = new ModelDisk(this.queue.root, this.start.nodes);
    for (let made = 0; made <= log.length; made++) {
      const [wasReported, wasPrinted] = [made === log.length, made >= (this.printedAt ?? log.length)];
      const trees = [["kills", model.afterKill()], ...model.afterPowerCuts().map((tree) => ["powerCuts", tree])];
      for (const [kind, tree] of trees) {
        const shown = wasPrinted ? this.shownAtEnd : this.shownAtStart;
        const isNew = this.isNew(tree, shown, wasReported);
        if (isNew || kind === "kills") this.counts[kind]++;
        if (!isNew) continue;
        this.reset(tree, shown);
        await this.judge(
          `${kind} after ${made} of ${log.length} calls (${log[made - 1]?.call} ${log[made - 1]?.args[0]})`,
          wasReported,
        );
      }
      if (made < log.length) model.apply(log[made]);
    }
    return this;
  }

  /** EIO and EACCES strike one call. After ENOSPC, every call that needs space fails too. */
  async errors() {
    for (const code of ["ENOSPC", "EIO", "EACCES"]) {
      for (let target = 0; target < this.log.length; target++) {
        this.counts.errors++;
        this.reset(this.start.afterKill());
        let made = 0;
        const strike = ({ call }, perform) => {
          const isFull = code === "ENOSPC" && made > target && ["create", "mkdir", "link", "overwrite"].includes(call);
          if (made === target || isFull) {
            made++;
            throw Object.assign(new Error(`${code}: injected`), { code });
          }
          perform();
          made++;
        };
        const wasReported = await intercepting(strike, async () => this.scenario.act(this.queue, () => {})).then(
          () => true,
          () => false,
        );
        if (!this.isNew(new ModelDisk(this.queue.root).afterKill(), this.queue.shown, wasReported)) continue;
        await this.judge(
          `${code} at call ${target + 1} (${this.log[target].call} ${this.log[target].args[0]})`,
          wasReported,
        );
      }
    }
    return this;
  }
}
