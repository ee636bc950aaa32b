// The operations that write a task's record, as in scenarios.ts.

import { rmSync } from "node:fs";
import { returnTask } from "../../src/app/agent/return.ts";
import { approve } from "../../src/app/operator/approve.ts";
import { cancel } from "../../src/app/operator/cancel.ts";
import { pruneHistory } from "../../src/app/operator/prune.ts";
import { reject } from "../../src/app/operator/reject.ts";
import { retry } from "../../src/app/operator/retry.ts";
import { task } from "../../src/app/operator/task.ts";
import { withdraw } from "../../src/app/operator/withdraw.ts";
import { archivedMail, wasPrunedAsDone } from "../../src/store/archive.ts";
import { unlessRefused } from "../support/in-process.ts";
import { age, read, write } from "../support/scratch.ts";
import { handWritten, headersOf } from "../support/swarm.ts";

const ROLES = { roles: ["lead", "coder:batch", "tester"], options: { git: true }, showsTasks: true };

async function start(queue, ...names) {
  for (const name of names) await task(queue.context, { name });
  await queue.deliver();
}

async function handOn(queue, from, to, name) {
  const [commit] = queue.mail(from, "inbox/new").map(({ path }) => headersOf(path).commit);
  await queue.claim(from);
  if (commit) queue.swarm.merge(from);
  queue.swarm.commit(from);
  await queue.submit(from, { to, task: name });
  await queue.complete(from);
}

async function atCoder(queue, ...names) {
  for (const name of names) {
    await start(queue, name);
    await handOn(queue, "lead", "coder", name);
  }
  await queue.deliver();
}

async function finished(queue) {
  await atCoder(queue, "a");
  await handOn(queue, "coder", "tester", "a");
  await queue.deliver();
  await handOn(queue, "tester", "lead", "a");
  await queue.deliver();
}

async function merged(queue) {
  await finished(queue);
  await queue.claim("lead");
  queue.swarm.merge("lead");
}

const WHOLE_WAY = { lead: ["a", "a"], coder: ["a"], tester: ["a"] };
const pruneAll = (queue) => pruneHistory(queue.context, 0, false);

export const TASK_SCENARIOS = {
  "claim a new task": {
    ...ROLES,
    setUp: (queue) => start(queue, "a"),
    act: (queue, onPrint) => queue.claim("lead", onPrint),
    rerun: (queue) => queue.claim("lead"),
    outcome: { tasks: ["a working lead"], lead: ["a"], cards: ["a lead"] },
  },
  "deliver a batch's tasks": {
    ...ROLES,
    setUp: (queue) => atCoder(queue, "a", "b").then(() => handOn(queue, "coder", "tester", "a")),
    act: (queue) => queue.deliver(),
    outcome: {
      tasks: ["a queued tester", "b queued tester"],
      ...{ lead: ["a", "b"], coder: ["a", "b"], tester: ["a"] },
      cards: ["a tester", "b tester"],
    },
  },
  "return one of a batch": {
    ...ROLES,
    setUp: (queue) => atCoder(queue, "a", "b").then(() => queue.claim("coder")),
    act: (queue) => queue.run(returnTask, "coder", { task: "b", message: "b" }),
    outcome: {
      tasks: ["a working coder", "b queued lead"],
      ...{ lead: ["a", "b", "b"], coder: ["a", "b"] },
      cards: ["a coder", "b lead"],
    },
  },
  "complete, dropping a task": {
    ...ROLES,
    setUp: (queue) => atCoder(queue, "a").then(() => queue.claim("coder")),
    act: (queue) => queue.complete("coder"),
    outcome: { tasks: ["a dropped coder"], lead: ["a"], coder: ["a"], cards: ["a coder"] },
  },
  "complete finished work without merging it": {
    ...ROLES,
    setUp: (queue) => finished(queue).then(() => queue.claim("lead")),
    act: (queue) => queue.complete("lead"),
    outcome: { tasks: ["a dropped lead"], ...WHOLE_WAY, cards: ["a lead"] },
  },
  "complete finished work that is merged": {
    ...ROLES,
    setUp: merged,
    act: (queue) => queue.complete("lead"),
    outcome: { tasks: ["a done"], ...WHOLE_WAY, cards: ["a done"] },
  },
  "retry a dropped task": {
    ...ROLES,
    setUp: async (queue) => {
      await atCoder(queue, "a");
      await queue.claim("coder");
      await queue.complete("coder");
    },
    act: (queue) => retry(queue.context, "a"),
    outcome: { tasks: ["a queued coder"], lead: ["a"], coder: ["a"], cards: ["a coder"] },
  },
  "task that waits": {
    ...ROLES,
    setUp: (queue) => start(queue, "a"),
    act: (queue) => task(queue.context, { name: "b", text: "b", after: ["a"] }),
    outcome: { tasks: ["a queued lead", "b waiting lead"], lead: ["a"], cards: ["a lead", "b lead"] },
  },
  "send a task whose turn has come": {
    ...ROLES,
    setUp: async (queue) => {
      await finished(queue);
      await task(queue.context, { name: "b", after: ["a"] });
      await queue.claim("lead");
      queue.swarm.merge("lead");
    },
    act: (queue) => queue.deliver(),
    outcome: { tasks: ["a done", "b queued lead"], ...WHOLE_WAY, lead: ["a", "a", "b"], cards: ["a done", "b lead"] },
  },
  "record the cards of an older tree": {
    ...ROLES,
    setUp: (queue) => atCoder(queue, "a").then(() => rmSync(queue.swarm.state("board/records.json"))),
    act: (queue) => queue.deliver(),
    outcome: { tasks: ["a queued coder"], lead: ["a"], coder: ["a"], cards: ["a coder"] },
  },
  "cancel a task that is both held and queued": {
    ...ROLES,
    setUp: async (queue) => {
      await atCoder(queue, "a");
      await queue.claim("coder");
      queue.swarm.merge("coder").commit("coder");
      await queue.submit("coder", { to: "tester", task: "a" });
      await queue.deliver();
    },
    act: (queue) => cancel(queue.context, "a"),
    outcome: { tasks: ["a cancelled"], lead: ["a"], coder: ["a"], elsewhere: ["withdrawn"], cards: ["a tester"] },
  },
  "take back a cancelled task's mail at its delivery": {
    ...ROLES,
    setUp: async (queue) => {
      await start(queue, "a");
      await cancel(queue.context, "a");
      handWritten(queue.project.mailbox.file("outbox", "x.handoff"), {
        from: "lead",
        to: "coder",
        type: "git_handoff",
        task: "a",
      });
    },
    act: (queue) => queue.deliver(),
    outcome: { tasks: ["a cancelled"], elsewhere: ["withdrawn", "withdrawn"], cards: ["a lead"] },
  },
  "withdraw a task's mail": {
    ...ROLES,
    setUp: (queue) => atCoder(queue, "a"),
    act: (queue) => withdraw(queue.context, "a"),
    outcome: { tasks: ["a dropped lead"], lead: ["a"], elsewhere: ["withdrawn"], cards: ["a lead"] },
  },
  "approve with a rejected task's commit": {
    ...ROLES,
    setUp: async (queue) => {
      queue.swarm.configure({ approval: { after: ["lead"] } });
      queue.open();
      await atCoder(queue, "a", "b");
      await reject(queue.context, "a", "no");
    },
    act: (queue) => approve(queue.context, ["b"], true),
    rerun: (queue) => unlessRefused(() => approve(queue.context, ["b"], true)),
    outcome: {
      tasks: ["a working lead", "b queued coder"],
      ...{ lead: ["a", "b"], coder: ["b"], elsewhere: ["a"], rejections: ["lead a (rejected)"] },
      cards: ["a lead", "b coder"],
    },
  },
  prune: {
    ...ROLES,
    setUp: async (queue) => {
      await merged(queue);
      await queue.complete("lead");
      queue.original = read(queue.mail("coder", "sent")[0].path);
    },
    act: pruneAll,
    // Whatever was pruned by then must not be delivered again, and a second run finishes the first.
    rerun: async (queue) => {
      age(write(queue.project.mailbox.file("outbox", "again.handoff"), queue.original));
      await queue.deliver();
      await pruneAll(queue);
    },
    observe: ({ root }) => ({
      archived: new Set(
        archivedMail(root)
          .filter(({ name }) => name !== "again.handoff")
          .map(({ path }) => path),
      ).size,
      hasCard: wasPrunedAsDone(root, "a"),
    }),
    outcome: { tasks: [], archived: 8, hasCard: true },
  },
};
