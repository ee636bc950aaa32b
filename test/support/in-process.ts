// The commands' own use cases, called without a process each, for tests that run thousands.

import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { claim } from "../../src/app/agent/claim.ts";
import { complete } from "../../src/app/agent/complete.ts";
import { submit } from "../../src/app/agent/submit.ts";
import { openToChange } from "../../src/app/open.ts";
import { runOnce } from "../../src/daemon/run-once.ts";
import { runDoctor } from "../../src/doctor/run-doctor.ts";
import { roleOf } from "../../src/protocol/formats/roles-tsv.ts";
import { header } from "../../src/protocol/handoff.ts";
import { mailUnder, readSoundMail } from "../../src/store/mail/mail.ts";
import { compareText } from "../../src/text/wording.ts";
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
    this.caller = { folder: this.root, env: { ...ENV } };
    this.open();
  }

  open() {
    this.context = openToChange(this.caller);
    this.project = this.context.project;
  }

  as = (name) => ({
    ...this.context,
    folder: this.root,
    identity: [],
    worker: this.project.workers.find((worker) => worker.name === name),
  });
  mailbox = (name) => (this.as(name).worker ?? this.project.roles.find((role) => role.name === name)).mailbox;
  mail = (name, folder) =>
    readSoundMail(mailUnder(this.mailbox(name).place(folder)).sort((a, b) => compareText(a.path, b.path)));

  /** Gives the JSON that the agent was told. `onPrint` stands for the moment at which work is written to it. */
  async run(useCase, name, options, onPrint = () => {}) {
    let told = {};
    await useCase(this.as(name), options, (answer) => {
      told = answer.json();
      told.subjects = (told.items ?? []).map(({ headers, body }) => {
        const subject = headers.message ?? headers.task ?? body.trim();
        this.shown.add(`${roleOf(name)} ${subject}${headers.rejected_at ? " (rejected)" : ""}`);
        return subject;
      });
      if (told.subjects.length > 0) onPrint();
    });
    return told;
  }

  submit = (from, fields) => this.run(submit, from, { draft: { fields } });
  draft = (from, text) => this.run(submit, from, { draft: { label: "draft", read: () => ({ text }) } });
  note = (from, to, message, priority) => this.submit(from, { to, message, priority });
  /** Gives the subjects of the work. */
  claim = async (name, onPrint) => (await this.run(claim, name, {}, onPrint)).subjects;
  complete = (name, onPrint) => this.run(complete, name, {}, onPrint);
  deliver = () => runOnce(this.context, undefined);
  doctor = (mode) => runDoctor(this.caller, mode, undefined);

  async errors() {
    const { findings } = await this.doctor("check");
    return findings
      .filter(({ severity }) => severity === "error")
      .map(({ code, path, message }) => `${code} ${path}: ${message}`);
  }
}

/** Sets the clock an hour on, so that every file counts as still and every lock folder as stale, without waiting. */
export function skipWaits() {
  const realNow = Date.now;
  Date.now = () => realNow() + 3_600_000;
  onCleanUp(() => {
    Date.now = realNow;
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
