// `cp -p` and rsync end by giving a file its old time, so one that was half written at a read can be still at once.

import { expect, test } from "bun:test";
import { deliverBurst } from "../../src/queue/deliver/deliver.ts";
import { servable } from "../../src/queue/work/take-mail.ts";
import { collect } from "../../src/relay/machine/collect.ts";
import { mailIn } from "../../src/store/mail/mail.ts";
import { scanOutboxes } from "../../src/store/mail/outboxes.ts";
import { Stillness } from "../../src/system/fs/stillness.ts";
import { Queue, subjectOf } from "../support/in-process.ts";
import { age, write } from "../support/scratch.ts";

const TEXT = "from: lead\nto: coder\n\nFirst. Second.\n";

/** Begins a file, and finishes it just as its stillness is asked for. */
function finishing(path, start) {
  write(path, start);
  const stillness = new Stillness();
  return { remaining: () => stillness.remaining(age(write(path, TEXT))) };
}

const STARTS = ["", TEXT.slice(0, -9)];

test.each(STARTS)("a delivery takes all of a file that was %j at first", (start) => {
  const queue = new Queue(["lead", "coder"]);
  const stillness = finishing(queue.swarm.folder("lead", "outbox/a.handoff"), start);
  deliverBurst(queue.project, scanOutboxes(queue.project.mailboxes).offers, stillness);
  expect(queue.mail("coder", "inbox/new").map(subjectOf)).toEqual(["First. Second."]);
});

test.each(STARTS)("a machine sends home all of a file that was %j at first", (start) => {
  const { swarm, project } = new Queue(["lead", "coder"]);
  const link = { receipted: { seq: 0 }, pending: [], claims: [], former: [] };
  collect(project, link, finishing(swarm.folder("lead", "outbox/a.handoff"), start));
  expect(link.pending.map(({ item }) => item.files[0].text)).toEqual([TEXT]);
});

test("a claim does not set aside a file that was empty at first", () => {
  const queue = new Queue(["lead", "coder"]);
  const { project, worker } = queue.as("coder");
  const stillness = finishing(queue.swarm.folder("coder", "inbox/new/50_a.handoff"), "");
  const [file] = mailIn(worker.role.mailbox.place("inbox/new"));
  expect(servable({ project, worker, notices: [], stillness }, file)?.handoff.body).toBe("First. Second.\n");
});
