// A home and a machine on one modelled disk. Items pass between their links by a call, in place of the network.
import { mkdirSync } from "node:fs";
import { claim } from "../../src/app/agent/claim.ts";
import { complete } from "../../src/app/agent/complete.ts";
import { openAsWorker, openToChange } from "../../src/app/open.ts";
import { cancel } from "../../src/app/operator/cancel.ts";
import { release } from "../../src/app/operator/release.ts";
import { task } from "../../src/app/operator/task.ts";
import { composeFile, numbered } from "../../src/queue/send/outgoing.ts";
import { HomeSide } from "../../src/relay/home/home-side.ts";
import { replaceMachine } from "../../src/relay/home/invitations.ts";
import { lend } from "../../src/relay/home/lend.ts";
import { setupsOf } from "../../src/relay/home/setup.ts";
import { collect } from "../../src/relay/machine/collect.ts";
import { MachineSide } from "../../src/relay/machine/machine-side.ts";
import { takeSetup } from "../../src/relay/machine/take-setup.ts";
import { takeSteps } from "../../src/store/journal/steps.ts";
import { changeLink, linkStep, newLink, readLink } from "../../src/store/links.ts";
import { withQueue } from "../../src/store/locks.ts";
import { claimableNames } from "../../src/store/mail/inbox.ts";
import { offer } from "../../src/store/mail/vouchers.ts";

const COMMIT = "a".repeat(40);
const log = { write() {} };

class Pair {
  constructor(queue) {
    this.queue = queue;
    const end = (root, peer, Side) => {
      const context = () => openToChange({ ...queue.caller, folder: root, root });
      return { root, peer, context, side: Side({ context, log }) };
    };
    this.home = end(queue.root, "gpu", (surroundings) => new HomeSide("gpu", surroundings));
    this.gpu = end(`${queue.root}/gpu`, "home", (surroundings) => new MachineSide(surroundings));
  }

  link = ({ root, peer }) => readLink(root, peer);
  change = (end, edit) => withQueue(end.root, () => changeLink(end.root, end.peer, this.link(end).invite, edit));
  replace = (workers) =>
    withQueue(this.queue.root, () => replaceMachine(this.home.context().project, { name: "gpu", workers }));

  async join() {
    await this.replace(["coder"]);
    const { project } = this.home.context();
    const item = { ...setupsOf(project)([project.workers[1]]), start: { branch: "main", head: COMMIT, tips: [] } };
    mkdirSync(`${this.gpu.root}/.worktrees/coder`, { recursive: true });
    const link = linkStep(this.gpu.root, "home", newLink(this.link(this.home).invite));
    takeSteps(this.gpu.root, [...takeSetup(this.gpu.root, "gpu", item), link]);
    this.queue.open();
  }

  lend = () =>
    this.change(this.home, (link) => {
      const { project } = this.home.context();
      lend(project, link, [project.workers[1]], claimableNames);
      return [];
    });

  collect = () => this.change(this.gpu, (link) => collect(this.gpu.context().project, link, undefined));

  /** The sender's first item takes effect, unless it has. */
  async carry(from, to) {
    const [{ seq, id, item }] = this.link(from).pending;
    await this.change(to, (link) => {
      if (link.received.seq >= seq) return [];
      link.received = { seq, id };
      return to.side.apply(link, { item, commits: [COMMIT], fault: undefined });
    });
  }

  receipt = (from) =>
    this.change(from, (link) => {
      const { seq, id } = link.pending.shift();
      link.receipted = { seq, id };
      return [];
    });

  async carryAll(from, to) {
    while (this.link(from).pending.length > 0) {
      await this.carry(from, to);
      await this.receipt(from);
    }
  }

  /** The machine's agent hands on its work, unless that is cancelled. False if it has none. */
  async work() {
    const context = openAsWorker({ ...this.queue.caller, folder: `${this.gpu.root}/.worktrees/coder` });
    let told = {};
    await claim(context, {}, (answer) => (told = answer.json()));
    const [first, ...rest] = told.items.map(({ headers }) => headers);
    if (!first) return false;
    for (const headers of [first, ...rest]) this.queue.shown.add(`coder ${headers.task}`);
    const headers = {
      ...{ from: "coder", role: "coder", priority: "50", type: "git_handoff", commit: COMMIT.slice(0, 10) },
      ...{ task: first.task, carries: JSON.stringify(rest.map((other) => other.task)) },
      follows: [first, ...rest].map(({ id }) => id).join(),
    };
    const compose = (part, numbering) => composeFile(context.project, part, numbering);
    const sendings = told.cancelled ? [] : [{ recipients: ["tester"], headers }];
    for (const { path, text } of numbered(context.project, context.worker, sendings, compose)) offer(path, text);
    await complete(context, {}, () => {});
    return true;
  }

  /** Until nothing moves. Then the worker comes home, where the sweep looks at what is left. */
  async settle() {
    for (const { root } of [this.home, this.gpu]) await withQueue(root, () => {});
    for (let isMoving = true; isMoving;) {
      await this.collect();
      await this.carryAll(this.gpu, this.home);
      await this.lend();
      const wasTold = this.link(this.home).pending.length > 0;
      await this.carryAll(this.home, this.gpu);
      isMoving = (await this.work()) || wasTold;
    }
    await this.replace([]);
  }
}

const STEPS = {
  lend: (pair) => pair.lend(),
  take: (pair) => pair.carry(pair.home, pair.gpu),
  receipt: (pair) => pair.receipt(pair.home),
  work: (pair) => pair.work(),
  collect: (pair) => pair.collect(),
  accept: (pair) => pair.carry(pair.gpu, pair.home),
  confirm: (pair) => pair.receipt(pair.gpu),
  revoke: (pair) => pair.replace([]),
  cancel: ({ queue }) => cancel(queue.context, "a"),
  release: ({ queue }) => release(queue.as("coder")),
};

/** The last of the `steps` is the one that is swept. */
function scenario(steps, outcome, names = ["a"]) {
  const take = (queue, step) => STEPS[step](new Pair(queue));
  return {
    roles: ["lead", names.length > 1 ? "coder:batch" : "coder", "tester"],
    showsTasks: true,
    async setUp(queue) {
      for (const name of names) {
        await task(queue.context, { name, after: [] });
        await queue.deliver();
        await queue.claim("lead");
        const headers = {
          from: "lead",
          role: "lead",
          priority: "50",
          type: "git_handoff",
          commit: "b".repeat(10),
          task: name,
        };
        const compose = (part, numbering) => composeFile(queue.project, part, numbering);
        for (const { path, text } of numbered(
          queue.project,
          queue.as("lead").worker,
          [{ recipients: ["coder"], headers }],
          compose,
        ))
          offer(path, text);
        await queue.complete("lead");
        await queue.deliver();
      }
      await new Pair(queue).join();
      for (const step of steps.split(" ").slice(0, -1)) await take(queue, step);
    },
    act: (queue) => take(queue, steps.split(" ").at(-1)),
    rerun: (queue) => new Pair(queue).settle(),
    outcome: { lead: names, coder: names, ...outcome },
  };
}

const HANDED_ON = { tasks: ["a queued tester"], tester: ["a"], cards: ["a tester"] };
const LENT = "lend take receipt";

export const RELAY_SCENARIOS = {
  "lend work to a machine": scenario("lend", HANDED_ON),
  "take a batch from the home": scenario(
    "lend take",
    { tasks: ["a queued tester", "b queued tester"], tester: ["a"], cards: ["a tester", "b tester"] },
    ["a", "b"],
  ),
  "take a receipt": scenario(LENT, HANDED_ON),
  "spool a handoff and its completion": scenario(`${LENT} work collect`, HANDED_ON),
  "take a machine's handoff": scenario(`${LENT} work collect accept`, HANDED_ON),
  "take a machine's completion": scenario(`${LENT} work collect accept confirm accept`, HANDED_ON),
  "set aside the result of released work": scenario(`${LENT} work collect release accept`, HANDED_ON),
  "drop released work on a machine": scenario(`${LENT} release lend take`, { ...HANDED_ON, elsewhere: ["withdrawn"] }),
  "tell a machine of a cancellation": scenario(`${LENT} cancel lend take`, {
    tasks: ["a cancelled"],
    cards: ["a coder"],
  }),
  "revoke a machine that holds work": {
    ...scenario(`${LENT} revoke`, { tasks: ["a queued coder"], cards: ["a coder"], elsewhere: ["in_process"] }),
    rerun: (queue) => new Pair(queue).replace([]),
  },
};
