// The use cases, called as the commands call them but without a process each, for tests that run thousands.
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { runDoctor } from "../../src/doctor/run-doctor.ts";
import { loadWritableProject } from "../../src/project/project.ts";
import { header } from "../../src/protocol/handoff.ts";
import { sendEditedApprovals } from "../../src/queue/approval/holds.ts";
import { deliverBurst } from "../../src/queue/deliver/deliver.ts";
import { draftFromFlags } from "../../src/queue/send/draft-source.ts";
import { submit } from "../../src/queue/send/send.ts";
import { acknowledge, claim } from "../../src/queue/work/claim-work.ts";
import { complete } from "../../src/queue/work/complete-work.ts";
import { withQueue } from "../../src/store/locks.ts";
import { handoffsUnder, readSoundMail } from "../../src/store/mail/mail.ts";
import { scanOutboxes } from "../../src/store/mail/outboxes.ts";
import { Stillness } from "../../src/system/fs/stillness.ts";
import { ENV } from "./program.ts";
import { onCleanUp, scratchFolder } from "./scratch.ts";
import { makeSwarm, Swarm } from "./swarm.ts";

/** These tests model durability themselves, so real syncs would only cost time. */
const FAST_PARENT = existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

export const subjectOf = ({ handoff }) => header(handoff, "message") ?? header(handoff, "task") ?? handoff.body.trim();

export class Queue {
  /** `role subject` for all that an agent has been shown. */
  shown = new Set();

  constructor(roles, { git = false, ...options } = {}) {
    this.swarm = git ? makeSwarm(roles, { ...options, parent: FAST_PARENT }) : new Swarm(scratchFolder(FAST_PARENT));
    if (!git) this.swarm.ok("init", ...roles, "--profile", options.profile ?? "basic");
    this.root = this.swarm.root;
    this.project = loadWritableProject(this.root);
  }

  role = (name) => this.project.roles.find((role) => role.name === name);
  mail = (role, folder) => readSoundMail(handoffsUnder(this.role(role).mailbox.folder(folder)).sort());
  submit = (from, flags) => submit(this.project, this.role(from), draftFromFlags(flags), false);
  note = (from, to, message, priority) => this.submit(from, { to, message, priority });

  /** One round of the daemon. */
  deliver() {
    const stillness = new Stillness();
    withQueue(this.root, () => {});
    sendEditedApprovals(this.project, stillness);
    const offers = scanOutboxes(this.project.mailboxes).offers.sort((a, b) => (a.name < b.name ? -1 : 1));
    return withQueue(this.root, () => deliverBurst(this.project, offers, stillness));
  }

  /** `onPrint` stands for the moment at which the work is written to the agent. */
  async claim(name, onPrint = () => {}) {
    const { claimed } = await claim(this.project, this.role(name));
    if (!claimed) return [];
    onPrint();
    for (const item of claimed.items)
      this.shown.add(`${name} ${subjectOf(item)}${header(item.handoff, "rejected_at") ? " (rejected)" : ""}`);
    acknowledge(this.role(name), claimed);
    return claimed.items;
  }

  complete = (name) => complete(this.project, this.role(name));

  async errors() {
    const { findings } = await runDoctor(this.root, "check", undefined);
    return findings
      .filter(({ severity }) => severity === "error")
      .map(({ code, path, message }) => `${code} ${path}: ${message}`);
  }
}

/** Sets the clock an hour on, so that every file counts as still and every lock folder as stale, without waiting. */
export function enterProcess() {
  const [realNow, realEnv] = [Date.now, { ...process.env }];
  Date.now = () => realNow() + 3_600_000;
  Object.assign(process.env, ENV);
  onCleanUp(() => {
    Date.now = realNow;
    for (const name of Object.keys(ENV)) if (!(name in realEnv)) delete process.env[name];
  });
}

/** Undefined where the command refuses, as it does for an agent with nothing to complete. */
export async function unlessRefused(action) {
  try {
    return await action();
  } catch (error) {
    if (!error.kind) throw error;
  }
}
