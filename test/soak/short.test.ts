import { expect, test } from "bun:test";
import { UNDER_DENO } from "../support/program.ts";
import { soak } from "./soak.ts";

test.skipIf(UNDER_DENO)("a short soak under random kills loses and doubles nothing", async () => {
  const result = await soak(400, 1);
  expect(result).toMatchObject({ received: result.sent, lost: 0, doubled: 0, completedUnseen: 0, failures: [] });
  expect(result.handoffs).toBeGreaterThanOrEqual(400);
  expect(result.kills.commands).toBeGreaterThan(0);
});
