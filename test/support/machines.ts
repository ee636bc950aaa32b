// A home with a real hub, and machines that have joined it.

import { existsSync, readdirSync } from "node:fs";
import { Connection } from "../../src/relay/connection.ts";
import { FRAME_BYTES } from "../../src/relay/outbound.ts";
import { parseToken } from "../../src/relay/token.ts";
import { SUBJECTS, VERSION } from "../../src/relay/wire.ts";
import { readDaemonReport } from "../../src/store/daemon-state.ts";
import { unfinishedEntries } from "../../src/store/journal/journal.ts";
import { readLink } from "../../src/store/links.ts";
import { succeeded, swarmforge } from "./program.ts";
import { becomes, onCleanUp, read, readIfStillThere, scratchFolder, until } from "./scratch.ts";
import { makeSwarm, Swarm } from "./swarm.ts";

export const NO_NATS = !Bun.which("nats-server") && !existsSync("/usr/sbin/nats-server");

/** A project whose mail is moved by a daemon that runs. */
export class Host extends Swarm {
  deliver = () => {};

  async startDaemon(env) {
    this.running = await this.daemon(env);
    return this;
  }

  async stopDaemon(signal = "SIGTERM") {
    this.running.kill(signal);
    await this.running.done;
  }

  link = (peer = "home") => readLink(this.root, peer);
  trouble = (peer = "home") => readDaemonReport(this.root).relay?.peers[peer]?.trouble?.message ?? "";
  status = () => this.ok("status", "--json").json;
  has = (role, folder, count = 1) => until(() => this.files(role, folder).length === count);
  reaches = (tasks) => becomes(() => this.tasks(), tasks);

  /** Mail shows in an inbox before its delivery is over. */
  hasDelivered = () => becomes(() => [this.status().outbox, unfinishedEntries(this.root)], [0, []]);

  /** Waits for work, and does as `follow` does. */
  async work(role, skipping) {
    await until(() => this.as(role, "claim").out.includes("PAYLOAD:"));
    return this.follow(role, skipping);
  }

  invite = (machine, ...workers) => this.ok("hub", "invite", machine, ...workers).out;

  /** With the home's own key, which may do anything in a machine's account. */
  async admin(machine) {
    const file = (name) => read(`${this.root}/.git/swarmforge/keys/${name}`);
    const address = JSON.parse(read(this.state("relay/hub.json"))).listen;
    const connection = await Connection.open({
      address,
      certificate: file("hub.crt"),
      machine,
      isHome: true,
      key: file("home.key"),
    });
    onCleanUp(() => connection.close());
    return connection.nats;
  }
}

export async function makeHome(roles = ["planner", "coder", "qa"], { config, ...options } = {}) {
  const home = new Host(makeSwarm(roles, options).root);
  home.configure({ profile: options.profile, wake: { enabled: false }, ...config });
  await home.startDaemon();
  home.ok("hub", "start");
  return home;
}

/** Among a daemon's children. It needs Linux. */
export function hubPidOf(daemon) {
  const children = readdirSync(`/proc/${daemon}/task`).flatMap((thread) =>
    (readIfStillThere(`/proc/${daemon}/task/${thread}/children`) ?? "").split(" ").filter(Boolean),
  );
  return Number(children.find((pid) => readIfStillThere(`/proc/${pid}/comm`)?.startsWith("nats-server")));
}

export const tryJoin = (token, folder) => swarmforge(["join", folder], { cwd: "/", input: token });

export function joined(token, folder = `${scratchFolder()}/machine`) {
  succeeded(tryJoin(token, folder));
  const machine = new Host(folder);
  // So that its files are not named as the home's are.
  machine.commits = 1000;
  return machine;
}

/** A home, and the machine `gpu` with these workers. */
export async function withMachine(workers = ["coder"], roles = undefined, options = undefined) {
  const home = await makeHome(roles, options);
  const token = home.invite("gpu", ...workers);
  return { home, token, gpu: await joined(token).startDaemon() };
}

/** Speaks for a machine with its token, and says whatever a test tells it to. It takes each item and does nothing with it. */
export class Pretender {
  run = crypto.randomUUID();
  received = { seq: 0, id: "" };
  items = [];
  answers = [];
  sent = 0;

  static async connect(token, status = {}) {
    const self = Object.assign(new Pretender(), { access: parseToken(token), status });
    self.connection = await Connection.open(self.access);
    onCleanUp(() => self.connection.close());
    self.connection.nats.subscribe(SUBJECTS.answer(self.run), {
      callback: (_, message) => message.respond() || self.answers.push(message.json()),
    });
    self.report();
    await until(() => self.answers.length > 0);
    if (!self.answers[0].refusal)
      await self.connection.takeFrames(SUBJECTS.down, (frame) => self.take(Buffer.from(frame)));
    return self;
  }

  report() {
    const status = {
      version: VERSION,
      run: this.run,
      received: this.received,
      workers: [],
      stalls: [],
      ...this.status,
    };
    this.connection.tell(SUBJECTS.status, status);
  }

  take(frame) {
    const start = frame.indexOf("\n") + 1;
    const { seq, id, envelopeSize, offset } = JSON.parse(frame.subarray(0, start));
    if (offset > 0 || seq <= this.received.seq) return;
    this.items.push(JSON.parse(frame.subarray(start, start + envelopeSize)).item);
    this.received = { seq, id };
    this.report();
  }

  /** Resolves once the home has given its receipt. */
  async send(item, { commits = [], pack = Buffer.alloc(0), size } = {}) {
    const envelope = Buffer.from(JSON.stringify({ item, commits, isGuess: false }));
    const parcel = Buffer.concat([envelope, pack]);
    const [seq, id] = [++this.sent, crypto.randomUUID()];
    for (let offset = 0; offset < parcel.length; offset += FRAME_BYTES) {
      const head = {
        run: this.run,
        seq,
        id,
        parcel: id,
        offset,
        envelopeSize: envelope.length,
        size: size ?? parcel.length,
      };
      const frame = Buffer.concat([
        Buffer.from(`${JSON.stringify(head)}\n`),
        parcel.subarray(offset, offset + FRAME_BYTES),
      ]);
      await this.connection.sendFrame(SUBJECTS.up, frame);
    }
    await until(() => this.answers.at(-1).received?.seq === seq);
  }
}
