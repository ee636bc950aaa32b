import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readCards } from "../../src/store/board.ts";
import { cleanUp, onCleanUp } from "../support/scratch.ts";
import { Trial } from "./task-trial.ts";

const SEED = Number(process.env.MODEL_SEED ?? 20270102);
const RUNS = Number(process.env.MODEL_RUNS ?? 1);

const times = (count, kind) => Array(count).fill(kind);
const KINDS = [
  ...[times(5, "task"), times(16, "obey"), times(12, "deliver"), times(2, "claim"), times(4, "return")],
  ...[times(6, "approve"), times(2, "forget-first"), times(2, "cancel"), times(2, "retry")],
  ...["forget-submit", "forget-complete", "reject", "prune"],
].flat();
const POOL_KINDS = [...KINDS, "add", "add", "remove", "remove", "kill", "revive"];

/** Mail goes in the order of its times, so only a clock that ticks the same way each time makes a seed repeat a run. */
function useSteadyClock() {
  const realNow = Date.now;
  let now = Math.floor(realNow() / 60_000) * 60_000 - 600_000;
  Date.now = () => ++now;
  onCleanUp(() => (Date.now = realNow));
}

const happened = new Set();

test.each([
  ["basic", "specifier coder cleaner:batch tester", 2, KINDS],
  ["basic", "specifier:batch coder cleaner tester:batch", 1, KINDS],
  ["managed", "specifier coder:batch cleaner tester:batch", 2, KINDS],
  ["basic", "specifier:2 coder:3 cleaner:2:batch tester:2", 2, POOL_KINDS],
  ["managed", "specifier coder:2:batch cleaner:3 tester:2:batch", 2, POOL_KINDS],
])(
  "each task is where a model says, at every step (%s: %s, %i returns)",
  async (profile, roles, maxReturns, kinds) => {
    const step = fc.record({ kind: fc.noBias(fc.constantFrom(...kinds)), number: fc.noBias(fc.nat(1000)) });
    const property = fc.asyncProperty(fc.array(step, { minLength: 110, maxLength: 130 }), async (steps) => {
      useSteadyClock();
      const trial = new Trial(profile, roles.split(" "), maxReturns);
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
      for (const worker of trial.workers) while (await trial.claim(worker)) await trial.work(worker);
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
    "removal in mid-work",
    "retry",
    "return",
    "revert",
  ];
  expect([...happened].sort()).toEqual(kinds);
});
