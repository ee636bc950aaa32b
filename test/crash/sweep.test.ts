import { afterAll, expect, test } from "bun:test";
import { Queue, skipWaits } from "../support/in-process.ts";
import { DEFAULT_ROLES, SCENARIOS } from "./scenarios.ts";
import { Sweep } from "./sweep.ts";

async function sweepOf(name) {
  skipWaits();
  const scenario = SCENARIOS[name];
  const queue = new Queue(scenario.roles ?? DEFAULT_ROLES, scenario.options);
  await scenario.setUp?.(queue);
  return new Sweep(queue, scenario).prepare();
}

const counts = {};
afterAll(() => process.env.SWEEP_COUNTS && console.table(counts));

test.each(Object.keys(SCENARIOS))("%s loses and doubles nothing, wherever it is stopped", async (name) => {
  const sweep = await sweepOf(name);
  expect(sweep.finished).toEqual(SCENARIOS[name].outcome);
  expect(sweep.counts.calls).toBeGreaterThan(0);
  await sweep.crashes();
  await sweep.errors();
  counts[name] = sweep.counts;
  expect(sweep.violations.slice(0, 5)).toEqual([]);
});

const isCall = (call, pattern) => (entry) =>
  entry.call === call && entry.args.slice(0, 2).some((path) => pattern.test(path));

test.each([
  ["submit", "the file", /first_offer\/./],
  ["submit", "the outbox", /outbox$/],
  ["fan-out", "the copies", /\.tmp$/],
  ["fan-out", "the vouchers' removal", /first_offer$/],
  ["fan-out", "the inboxes", /inbox\/new$/],
  ["claim a task", "the mark", /marks$/],
  ["claim a task", "the stamped file", /\.tmp$/],
  ["withdraw", "the journal", /journal$/],
])("the sweep of %s fails without the sync of %s", async (name, _, path) => {
  const sweep = await sweepOf(name);
  await sweep.crashes(sweep.log.filter((entry) => !isCall("sync", path)(entry)));
  expect(sweep.violations).not.toBeEmpty();
});

test("the sweep fails if an original moves to sent/ before its copies are in place", async () => {
  const sweep = await sweepOf("fan-out");
  const log = [...sweep.log];
  const [toSent] = log.splice(log.findIndex(isCall("rename", /\/sent\//)), 1);
  log.splice(log.findIndex(isCall("rename", /\/inbox\/new\//)), 0, toSent);
  await sweep.crashes(log);
  expect(sweep.violations).toContainEqual(expect.stringMatching(/^kills/));
});
