import { expect, test } from "bun:test";
import { allot } from "../../src/agents/allotment.ts";

const worker = (name, state, more) => ({ name, state, isReachable: true, isAttending: false, ...more });
const POOL = [
  worker("gone", "gone", { isReachable: false }),
  worker("limited", "limited"),
  worker("busy", "busy", { isReachable: false }),
  worker("unknown", "unknown"),
  worker("idle", "idle"),
  worker("woken", "busy", { isReachable: false, wake: "pending" }),
  worker("claiming", "unknown", { isReachable: false, isAttending: true }),
];

test.each([
  [0, []],
  [1, ["claiming"]],
  [3, ["claiming", "woken", "idle"]],
  [4, ["claiming", "woken", "idle", "unknown"]],
  [5, POOL.map(({ name }) => name)],
])("for %d claims, those who are likeliest to make them are chosen", (claims, names) => {
  expect([...allot(POOL, claims)]).toEqual(names);
});

test("a worker that has ignored a wake stays chosen, and counts for nothing", () => {
  expect([
    ...allot([worker("deaf", "idle", { wake: "unanswered" }), worker("a", "idle"), worker("b", "idle")], 1),
  ]).toEqual(["a", "deaf"]);
});
