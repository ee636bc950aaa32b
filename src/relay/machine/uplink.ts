// A machine's connection to the home, made again whenever it breaks.

import { INVITE_AGAIN } from "../../store/links.ts";
import { uptime } from "../../system/clock.ts";
import { errorMessage, Failure } from "../../system/failure.ts";
import type { Access } from "../connection.ts";
import { Connection } from "../connection.ts";
import type { Exchange } from "../exchange.ts";
import type { FromHome, FromMachine, HomeAnswer, MachineStatus } from "../wire.ts";
import { decoded, HEARTBEAT_MS, homeAnswer, SILENCE_MS, SUBJECTS, VERSION } from "../wire.ts";

export type Description = Pick<MachineStatus, "workers" | "stalls" | "waitedMs">;

const GREET_EVERY_MS = 250;
const LONGEST_PAUSE_MS = 5000;

interface Run {
  id: string;
  connection: Connection;
  /** On the `uptime` clock. */
  heardAt: number;
  toldAt: number;
}

export class Uplink {
  /** Why it is not connected. Its `details.fix` says what to do. */
  failure: Failure | undefined;
  /** On the `uptime` clock. */
  failingSince = 0;
  lastHeard: number | undefined;
  private run: Run | undefined;
  private connecting: Promise<void> | undefined;
  private attempts = 0;
  private retryAt = 0;

  constructor(
    private readonly access: Access,
    private readonly exchange: Exchange<FromMachine, FromHome>,
    private readonly describe: () => Description,
    private readonly onChange: () => void,
  ) {}

  dueAt(): number | undefined {
    if (!this.run) return this.connecting ? undefined : this.retryAt;
    return this.run.toldAt + (this.exchange.line ? HEARTBEAT_MS : GREET_EVERY_MS);
  }

  tick(): void {
    const { run } = this;
    if (run && uptime() - run.heardAt > SILENCE_MS)
      this.end(
        run,
        new Failure("environment", "home-silent", "the hub is there, but the home's daemon does not answer"),
      );
    if (uptime() >= (this.dueAt() ?? Number.POSITIVE_INFINITY)) {
      if (this.run) this.report();
      else this.connecting = this.connect().finally(() => (this.connecting = undefined));
    }
    this.exchange.tick();
  }

  report(isLeaving?: true): void {
    const { run, exchange } = this;
    if (!run) return;
    run.toldAt = uptime();
    const description = this.describe();
    // It asks for nothing until it knows that the home is in step with it.
    const workers = description.workers.map((own) => ({ ...own, wantsWork: own.wantsWork && Boolean(exchange.line) }));
    const status: MachineStatus = {
      version: VERSION,
      run: run.id,
      ...exchange.progress,
      ...description,
      workers,
      isLeaving,
    };
    run.connection.tell(SUBJECTS.status, status);
  }

  /** Tells the home, which then sends it no more work. */
  async close(): Promise<void> {
    await this.connecting;
    const { run } = this;
    this.report(true);
    [this.run, this.exchange.line] = [undefined, undefined];
    const giveUp = setTimeout(() => run?.connection.close(), 1000);
    await Promise.race([run?.connection.nats.flush().catch(() => {}), run?.connection.nats.closed()]);
    clearTimeout(giveUp);
    await run?.connection.close();
    await this.exchange.settled();
  }

  private async connect(): Promise<void> {
    try {
      const connection = await Connection.open(this.access);
      const run = { id: crypto.randomUUID(), connection, heardAt: uptime(), toldAt: 0 };
      this.run = run;
      connection.nats.subscribe(SUBJECTS.answer(run.id), {
        callback: (error, message) => {
          // The home asks whether we are still here, when another connects under our name.
          const answer = error || message.respond() ? undefined : decoded(homeAnswer, message.data).value;
          if (answer) this.hear(run, answer);
        },
      });
      void connection.nats.closed().then(() => this.end(run, this.broken()));
      this.report();
    } catch (error) {
      this.pause(error instanceof Failure ? error : this.broken(error));
    }
    this.onChange();
  }

  private broken(error?: unknown): Failure {
    const reason = error ? `: ${errorMessage(error)}` : "";
    return new Failure(
      "environment",
      "hub-unreachable",
      `the connection to the hub at ${this.access.address} broke${reason}`,
    );
  }

  private hear(run: Run, answer: HomeAnswer): void {
    const { exchange } = this;
    if (run !== this.run) return;
    if ("refusal" in answer || !exchange.isInStep(answer)) {
      this.end(run, refusalIn(answer));
      return;
    }
    const isNewRun = !exchange.line;
    [run.heardAt, this.lastHeard] = [uptime(), Date.now()];
    if (isNewRun) {
      [this.failure, this.attempts] = [undefined, 0];
      const sendFrame = (frame: Uint8Array): Promise<void> => run.connection.sendFrame(SUBJECTS.up, frame);
      exchange.line = { run: run.id, sendFrame, report: () => this.report() };
      run.connection
        .takeFrames(SUBJECTS.down, (frame) => exchange.takeFrame(frame))
        .then(exchange.line.report, (error) => this.end(run, this.broken(error)));
      this.onChange();
    }
    exchange.hear(answer, isNewRun);
  }

  private end(run: Run, failure: Failure): void {
    if (run !== this.run) return;
    [this.run, this.exchange.line] = [undefined, undefined];
    void run.connection.close();
    this.pause(failure);
    this.onChange();
  }

  private pause(failure: Failure): void {
    if (!this.failure) this.failingSince = uptime();
    this.failure = failure;
    this.retryAt = uptime() + Math.min(100 * 1.5 ** this.attempts++, LONGEST_PAUSE_MS);
  }
}

function refusalIn(answer: HomeAnswer): Failure {
  if (!("refusal" in answer))
    return new Failure(
      "refused",
      "second-copy",
      "this folder, or the home's, is a copy that has missed some of the mail",
    );
  const { code, message, fix } = answer.refusal;
  return new Failure("refused", code, `the home turns it away: ${message.replace(/\.$/, "")}`, { fix });
}

/** What a person can do about a failure to connect. */
export function remedyFor({ kind, details }: Failure): string {
  if (typeof details.fix === "string") return details.fix;
  return kind === "refused"
    ? INVITE_AGAIN
    : "Check the network, and at home: swarmforge hub start\nIf the hub's address has changed, invite this machine again there.";
}
