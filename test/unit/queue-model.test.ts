import { expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import * as fc from "fast-check";
import { approvals } from "../../src/app/operator/approvals.ts";
import { approve } from "../../src/app/operator/approve.ts";
import { reject } from "../../src/app/operator/reject.ts";
import { release } from "../../src/app/operator/release.ts";
import { retry } from "../../src/app/operator/retry.ts";
import { task } from "../../src/app/operator/task.ts";
import { withdraw } from "../../src/app/operator/withdraw.ts";
import { ModelDisk, materialise } from "../crash/model-disk.ts";
import { Queue, skipWaits, subjectOf, unlessRefused } from "../support/in-process.ts";
import { edit } from "../support/scratch.ts";

const SEED = 20270102;
const ROLES = ["specifier", "coder", "tester"];
const role = fc.constantFrom(...ROLES);
const commands = (kinds, maxLength) => {
  const fields = {
    role,
    to: fc.subarray(ROLES, { minLength: 1 }),
    priority: fc.constantFrom("10", "50", "50"),
    pick: fc.nat(20),
  };
  return fc.array(fc.record({ kind: fc.constantFrom(...kinds), ...fields }), { minLength: 15, maxLength, size: "max" });
};

/** The queue as lists. The tester takes batches, and shares the specifier's worktree. */
class Model {
  outbox = [];
  boxes = Object.fromEntries(ROLES.map((name) => [name, { new: [], in_process: [], completed: [] }]));

  deliver() {
    for (const mail of this.outbox.splice(0)) for (const name of mail.to) this.boxes[name].new.push(mail);
  }

  claim(name) {
    const box = this.boxes[name];
    if (box.in_process.length === 0) {
      box.new.sort((a, b) => a.priority - b.priority || a.number - b.number);
      box.in_process = box.new.splice(
        0,
        name === "tester" ? box.new.filter(({ priority }) => priority === box.new[0].priority).length : 1,
      );
    }
    return box.in_process.map(({ message }) => message);
  }

  move(name, to) {
    this.boxes[name][to].push(...this.boxes[name].in_process.splice(0));
  }

  withdraw(mail) {
    this.outbox = this.outbox.filter((other) => other !== mail);
    for (const box of Object.values(this.boxes)) box.new = box.new.filter((other) => other !== mail);
  }
}

test("random commands leave every mailbox as a small model says, and doctor finds no error", async () => {
  skipWaits();
  const queue = new Queue(["specifier", "coder", "tester:batch"], { profile: "managed" });
  edit(queue.swarm.state("roles.tsv"), `tester\t${queue.root}/.worktrees/tester`, `none\t${queue.root}`);
  queue.open();
  const empty = new ModelDisk(queue.root).afterKill();
  const kinds = [
    "submit",
    "submit",
    "submit",
    "deliver",
    "deliver",
    "claim",
    "claim",
    "complete",
    "complete",
    "release",
    "withdraw",
    "reoffer",
  ];

  const property = fc.asyncProperty(commands(kinds, 60), async (steps) => {
    materialise(queue.root, empty);
    const [model, sent] = [new Model(), []];
    for (const { kind, role: name, to, priority, pick } of steps) {
      if (kind === "submit") {
        const mail = { to, priority, number: sent.length, message: `m${sent.length}` };
        mail.id = (await queue.note(name, to.join(), mail.message, priority)).queued[0].id;
        model.outbox.push(mail);
        sent.push(mail);
      } else if (kind === "deliver") {
        await queue.deliver();
        model.deliver();
      } else if (kind === "claim") {
        expect(await queue.claim(name)).toEqual(model.claim(name));
      } else if (kind === "complete" || kind === "release") {
        const result = await unlessRefused(() =>
          kind === "complete" ? queue.complete(name) : release(queue.as(name)),
        );
        expect(result !== undefined).toBe(model.boxes[name].in_process.length > 0);
        model.move(name, kind === "complete" ? "completed" : "new");
      } else if (kind === "withdraw" && sent[pick]) {
        await unlessRefused(() => withdraw(queue.context, sent[pick].id));
        model.withdraw(sent[pick]);
      } else if (kind === "reoffer") {
        for (const { path, name: file } of queue.mail(name, "sent").slice(0, 1))
          copyFileSync(path, queue.project.mailbox.file("outbox", file));
      }
    }
    for (const [name, box] of Object.entries(model.boxes)) {
      for (const [folder, expected] of Object.entries(box)) {
        const own = queue
          .mail(name, `inbox/${folder}`)
          .filter(({ handoff }) => handoff.headers.some((line) => line.raw === `recipient: ${name}\n`));
        expect(own.map(subjectOf).sort()).toEqual(expected.map(({ message }) => message).sort());
      }
    }
    expect(await queue.errors()).toEqual([]);
  });
  await fc.assert(property, { seed: SEED, numRuns: 150 });
});

test.each(["basic", "managed"])("no sequence of valid commands leaves doctor an error (%s)", async (profile) => {
  skipWaits();
  const kinds = [
    "task",
    "send",
    "send",
    "send",
    "deliver",
    "deliver",
    "deliver",
    "claim",
    "claim",
    "claim",
    "complete",
    "approve",
    "reject",
    "release",
    "withdraw",
    "retry",
  ];
  const happened = new Set();
  const property = fc.asyncProperty(commands(kinds, 50), async (steps) => {
    const queue = new Queue(["specifier", "coder:batch", "tester"], {
      git: true,
      profile,
      propagation: { coder: "back-one" },
    });
    const { context } = queue;
    const firstHeld = () => approvals(context).json().approvals[0]?.id ?? "none";
    let tasks = 0;
    const act = {
      task: () => task(context, { name: `t${tasks++}` }),
      send: async ({ role: name, to, pick }) => {
        queue.swarm.commit(name);
        const submit = () => queue.submit(name, { to: to[0], task: `t${pick % tasks}` });
        return (await submit()).status === "HANDOFF_QUEUED" || submit();
      },
      deliver: () => queue.deliver(),
      claim: ({ role: name }) => queue.claim(name),
      complete: ({ role: name }) => queue.complete(name),
      approve: () => approve(context, [firstHeld()]),
      reject: () => reject(context, firstHeld(), "again"),
      release: ({ role: name }) => release(queue.as(name)),
      withdraw: ({ pick }) => withdraw(context, `00000${pick % 4}`),
      retry: () => retry(context, undefined),
    };
    await act.task();
    for (const step of steps) {
      if (await unlessRefused(() => act[step.kind](step))) happened.add(step.kind);
      expect(await queue.errors()).toEqual([]);
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: 15 });
  expect(happened).toEqual(new Set(kinds));
});
