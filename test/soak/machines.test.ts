import { expect, test } from "bun:test";
import { NO_NATS } from "../support/machines.ts";
import { UNDER_DENO } from "../support/program.ts";
import { FAKE_CLOCK, soakMachines } from "./machines.ts";
import { loopback } from "./network.ts";

test.skipIf(UNDER_DENO || NO_NATS || !FAKE_CLOCK)(
  "a short soak over three hosts loses and doubles nothing",
  async () => {
    const result = await soakMachines(await loopback(), { tasks: 30, seed: 1, longestCutMs: 1000, gapMs: 500 });
    expect(result).toMatchObject({ lost: 0, doubled: 0, failures: [], skews: [1, -1] });
    expect([result.remote > 0, Object.keys(result.faults).length > 0]).toEqual([true, true]);
  },
  300_000,
);
