import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { deliverBurst } from "../../src/queue/deliver/deliver.ts";
import { scanOutboxes } from "../../src/store/mail/outboxes.ts";
import { Stillness } from "../../src/system/fs/stillness.ts";
import { Queue, subjectOf } from "../support/in-process.ts";

test("a file that vanishes between the scan and its delivery holds up nothing", async () => {
  const queue = new Queue(["lead", "coder"]);
  const { queued } = await queue.note("lead", "coder", "gone", "00");
  await queue.note("lead", "coder", "kept");
  const { offers } = scanOutboxes(queue.project.mailboxes);
  rmSync(queued[0].path);
  expect(deliverBurst(queue.project, offers, new Stillness()).map(({ kind }) => kind)).toEqual(["delivered"]);
  expect(queue.mail("coder", "inbox/new").map(subjectOf)).toEqual(["kept"]);
});
