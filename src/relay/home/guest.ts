// One invited machine, as the home knows it.

import { HOME } from "../../project/placement.ts";
import type { Role, Worker } from "../../project/roles.ts";
import { trueOrAbsent } from "../../protocol/json.ts";
import { instant } from "../../protocol/time.ts";
import type { AgentRecord, PeerRecord } from "../../store/daemon-state.ts";
import type { Link } from "../../store/links.ts";
import { MACHINE_PATIENCE_MS, spool } from "../../store/links.ts";
import { claimableNames, waitingNames } from "../../store/mail/inbox.ts";
import { uptime } from "../../system/clock.ts";
import { exists } from "../../system/fs/read.ts";
import { oneLine } from "../../text/wording.ts";
import type { Connection } from "../connection.ts";
import type { Surroundings } from "../end.ts";
import { Exchange } from "../exchange.ts";
import type { FromHome, FromMachine, ItemOf, MachineStatus, TurnedAway } from "../wire.ts";
import { decoded, greeting, HEARTBEAT_MS, machineStatus, SILENCE_MS, SUBJECTS, VERSION } from "../wire.ts";
import { HomeSide } from "./home-side.ts";
import type { Hub, Room } from "./hub.ts";
import { claimOf, isOutOfDate, lend } from "./lend.ts";
import { startOf } from "./setup.ts";

/** How long the home shows that it has turned a connection away. One that keeps trying stays shown. */
const TURNED_AWAY_MS = 15_000;
const PROBE_MS = 1000;

export class Guest {
  readonly exchange: Exchange<FromHome, FromMachine>;
  workers: Worker[] = [];
  /** A worker has asked, and mail waits that it may take. What holds it back may end without a watched folder's changing. */
  private isKeptWaiting = false;
  private room: Room | undefined;
  private enterAt = 0;
  private readonly side: HomeSide;
  /** The latest from the one connection that counts. */
  private status: MachineStatus | undefined;
  /** On the `uptime` clock. */
  private heardAt = Number.NEGATIVE_INFINITY;
  private answeredAt = 0;
  private readonly since = uptime();
  private isGreeting = false;
  private turnedAway: (TurnedAway & { at: number }) | undefined;

  constructor(
    readonly name: string,
    link: Link<FromHome>,
    private readonly surroundings: Surroundings,
    /** On the wall clock, which outlasts a daemon. */
    private lastHeard: number | undefined,
  ) {
    const { project, env, signal } = surroundings.context();
    this.side = new HomeSide(name, surroundings);
    this.exchange = new Exchange({ folder: project.root, env, signal }, name, link, this.side, surroundings.ring);
  }

  get isAtRest(): boolean {
    return this.room?.connection.isClosed === false && this.exchange.isIdle && !this.isKeptWaiting;
  }

  /** Opens its room, unless that is open. A machine can wreck its own, and must not keep the home busy by that. */
  async enter(hub: Hub): Promise<void> {
    if (this.room?.connection.isClosed === false || uptime() < this.enterAt) return;
    const { exchange, surroundings } = this;
    this.disconnect();
    this.enterAt = uptime() + 500;
    try {
      this.room = await hub.openRoom(this.name, {
        status: (room, bytes) => void this.hear(room, bytes).catch(() => room.connection.close()),
        frame: (bytes) => exchange.takeFrame(bytes),
        closed: surroundings.ring,
      });
      exchange.failures.delete("hub");
    } catch (error) {
      exchange.failures.set("hub", error);
    }
  }

  private async hear(room: Room, bytes: Uint8Array): Promise<void> {
    const { connection } = room;
    const { value: hello } = decoded(greeting, bytes);
    if (!hello) return;
    const { value: status, fault } = decoded(machineStatus, bytes);
    const isNewRun = hello.run !== this.status?.run;
    if (isNewRun && this.isGreeting) return;
    const hasRival = isNewRun && (await this.isStillThere(connection));
    const refusal = this.refusalOf(hello.version, status, fault, hasRival);
    if (!status || refusal) return refusal && this.turnAway(connection, hello.run, refusal);

    if (isNewRun) await this.whileGreeting(room.renew(SUBJECTS.down));
    if (room !== this.room) return;

    const [isBack, before] = [isNewRun || !this.exchange.line, JSON.stringify(this.status?.workers)];
    [this.status, this.heardAt, this.lastHeard] = [status, uptime(), Date.now()];
    const report = (): void => {
      this.answeredAt = uptime();
      connection.tell(SUBJECTS.answer(status.run), this.exchange.progress);
    };
    const sendFrame = (frame: Uint8Array): Promise<void> => connection.sendFrame(SUBJECTS.down, frame);
    if (isBack) this.exchange.line = { run: status.run, sendFrame, report };
    if (isBack || uptime() - this.answeredAt > HEARTBEAT_MS / 2) report();
    if (isNewRun) {
      this.side.refused.clear();
      this.surroundings.log.write("machine", `${this.name} connected`);
    }
    if (status.isLeaving) this.exchange.line = undefined;
    this.exchange.hear(status, isBack);
    if (isBack || status.isLeaving || JSON.stringify(status.workers) !== before) this.surroundings.ring();
  }

  disconnect(): void {
    void this.room?.connection.close();
    [this.room, this.enterAt] = [undefined, 0];
    this.exchange.line = undefined;
    if (this.status) this.status = { ...this.status, run: "" };
  }

  /** `waiting` lists a role's queue, for all guests at once. Says whether it may have claimed from there. */
  async turn(
    setup: () => { item: ItemOf<"setup">; digest: string },
    waiting: (role: Role) => string[],
  ): Promise<boolean> {
    const { exchange, surroundings } = this;
    if (uptime() - this.heardAt > SILENCE_MS) exchange.line = undefined;
    exchange.tick();
    if (exchange.line && exchange.link.setup !== setup().digest) await this.sendSetup(setup());
    const offered =
      (list: typeof waiting) =>
      (worker: Worker): string[] =>
        this.asking().includes(worker.name) && !claimOf(exchange.link, worker.name)
          ? claimableNames(worker, list(worker.role)).filter((name) => !this.side.refused.has(name))
          : [];
    const hasOffer = exchange.link.pending.length === 0 && this.workers.some((own) => offered(waiting)(own).length > 0);
    this.isKeptWaiting = hasOffer;
    // Nothing can go before the first setup.
    if (!exchange.link.setup || (!hasOffer && !isOutOfDate(exchange.link, this.workers))) return false;
    await exchange.change((link) => {
      const { project } = surroundings.context();
      const workers = project.workers.filter(({ machine }) => machine === this.name);
      lend(project, link, workers, offered(waitingNames));
      return [];
    });
    return true;
  }

  /** What its agents are doing, as far as that is known. */
  agentOf({ name }: Worker, before: AgentRecord | undefined): AgentRecord {
    const own = this.exchange.line && this.status?.workers.find((worker) => worker.name === name);
    const isLost = !own && uptime() - Math.max(this.heardAt, this.since) > MACHINE_PATIENCE_MS;
    const state = own?.state ?? (isLost && this.lastHeard !== undefined ? "gone" : "unknown");
    const text = own ? `it has no agent on ${this.name}` : `its machine, ${this.name}, is not heard from`;
    const obstacle = isLost || own?.isAway ? ({ code: "no-session", text } as const) : undefined;
    const isSure = this.exchange.link.pending.length + this.side.refused.size === 0;
    const since = before?.state === state ? before.since : instant(Date.now());
    return { state, since, obstacle, wantsWork: trueOrAbsent(isSure && own?.wantsWork === true) };
  }

  record(): PeerRecord {
    const { exchange, status, lastHeard } = this;
    const isOwn = (name: string | undefined): boolean =>
      this.workers.some((worker) => worker.name === (name ?? worker.name));
    return {
      invite: exchange.link.invite,
      heardAt: lastHeard,
      waitingSince: status?.waitedMs === undefined || !lastHeard ? undefined : lastHeard - status.waitedMs,
      trouble: this.trouble(),
      stalls: exchange.line && status?.stalls.filter(({ worker }) => isOwn(worker)),
    };
  }

  private asking(): string[] {
    const workers = (this.exchange.line && this.status?.workers) || [];
    return workers.flatMap(({ name, wantsWork }) => (wantsWork ? name : []));
  }

  private trouble(): PeerRecord["trouble"] {
    const { name, turnedAway, exchange } = this;
    if (turnedAway && uptime() - turnedAway.at < TURNED_AWAY_MS)
      return { message: `A connection as ${name} was turned away: ${turnedAway.message}`, fix: turnedAway.fix };
    if (exchange.trouble)
      return {
        message: `Mail with ${name} keeps failing: ${exchange.trouble}.`,
        fix: "Put that right; the daemon tries again.",
      };
    for (const [file, reason] of this.side.refused) {
      const isWaiting = this.workers.some(({ role }) => exists(role.mailbox.file("inbox/new", file)));
      const fix =
        "Leave it to another worker, or put that right. It is offered again when the machine reconnects, or the limit changes.";
      if (isWaiting) return { message: `${name} cannot take ${file}: ${oneLine(reason)}.`, fix };
      this.side.refused.delete(file);
    }
    return undefined;
  }

  private async sendSetup({ item, digest }: { item: ItemOf<"setup">; digest: string }): Promise<void> {
    this.side.refused.clear();
    const start = this.exchange.link.setup ? undefined : startOf(this.surroundings.context(), this.workers);
    await this.exchange.change((link) => {
      link.setup = digest;
      spool(link, { ...item, start });
      return [];
    });
  }

  /** Whether the connection that counts is alive. The hub knows at once of one that has closed. */
  private async isStillThere({ nats }: Connection): Promise<boolean> {
    if (!this.status?.run || this.status.isLeaving) return false;
    const probe = nats.request(SUBJECTS.answer(this.status.run), "", { timeout: PROBE_MS });
    return this.whileGreeting(probe.then(Boolean, () => false));
  }

  /** Other new connections are not heard meanwhile, and greet again. */
  private whileGreeting<T>(waiting: Promise<T>): Promise<T> {
    this.isGreeting = true;
    return waiting.finally(() => (this.isGreeting = false));
  }

  private refusalOf(
    version: string,
    status: MachineStatus | undefined,
    fault: string | undefined,
    hasRival: boolean,
  ): TurnedAway | undefined {
    const inviting = `swarmforge hub invite ${[this.name, ...this.workers.map(({ name }) => name)].join(" ")}`;
    const again = `At ${HOME}, make a new token, and join with that: ${inviting}`;
    if (version !== VERSION) {
      const message = `the machine has swarmforge ${oneLine(version)}, and the home has ${VERSION}.`;
      return { code: "other-version", message, fix: "Install the same version on both, and restart their daemons." };
    }
    if (!status) return { code: "bad-status", message: `${fault}.`, fix: "Install the same build on both." };
    if (hasRival) {
      const fix = "Stop one of them. Each machine needs its own name and token.";
      return { code: "second-copy", message: `another copy of ${this.name} is connected.`, fix };
    }
    if (this.exchange.isInStep(status)) return undefined;
    const message =
      status.received.seq === 0
        ? "its token has been used for another folder."
        : "its folder, or the home's, is a copy that has missed some of the mail.";
    return { code: "second-copy", message, fix: again };
  }

  private turnAway(connection: Connection, run: string, refusal: TurnedAway): void {
    if (refusal.message !== this.turnedAway?.message)
      this.surroundings.log.write("turned-away", `${this.name} ${refusal.message}`);
    this.turnedAway = { ...refusal, at: uptime() };
    connection.tell(SUBJECTS.answer(run), { refusal });
  }
}
