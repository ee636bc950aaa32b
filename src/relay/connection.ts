import type { JetStreamClient } from "@nats-io/jetstream";
import { JetStreamApiError, jetstream } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { AuthorizationError, connect, TimeoutError } from "@nats-io/transport-node";
import { HOME } from "../project/placement.ts";
import { errorCode, errorMessage, Failure } from "../system/failure.ts";
import { STREAM, SUBJECTS } from "./wire.ts";

/** The hub's certificate is for this name, whatever its address. */
export const HUB_NAME = "hub.swarmforge.invalid";

export const homeUserOf = (machine: string): string => `${HOME}@${machine}`;

export interface Access {
  address: string;
  certificate: string;
  machine: string;
  key: string;
  /** The home has a user of its own in each machine's account. */
  isHome?: true;
}

const CONNECT_PATIENCE_MS = 10_000;

/** JetStream's code for a message that a stream has no room for. */
const STREAM_FULL = 10077;

function connectionFailure({ address }: Access, error: unknown): Failure {
  if (error instanceof AuthorizationError)
    return new Failure(
      "refused",
      "token-refused",
      `the hub at ${address} refuses this token: it was revoked or replaced`,
    );
  if (/CERT|SIGNATURE/.test(errorCode(error) ?? ""))
    return new Failure("refused", "wrong-hub", `the server at ${address} is not the hub that made this token`);
  return new Failure("environment", "hub-unreachable", `the hub at ${address} does not answer: ${errorMessage(error)}`);
}

/** It never reconnects. Each end makes a new one instead, since all must be agreed again after a break. */
export class Connection {
  private readonly stream: JetStreamClient;

  private constructor(readonly nats: NatsConnection) {
    this.stream = jetstream(nats);
  }

  static async open(access: Access): Promise<Connection> {
    const { address, certificate, machine, key, isHome } = access;
    const tls = { ca: certificate, servername: HUB_NAME };
    const nats = await connect({
      ...{ servers: address, tls, user: isHome ? homeUserOf(machine) : machine, pass: key },
      inboxPrefix: SUBJECTS.inbox(isHome ? HOME : "machine"),
      ...{ reconnect: false, ignoreClusterUpdates: true, noAsyncTraces: true },
      ...{ timeout: CONNECT_PATIENCE_MS },
    }).catch((error) => {
      throw connectionFailure(access, error);
    });
    return new Connection(nats);
  }

  get isClosed(): boolean {
    return this.nats.isClosed();
  }

  tell(subject: string, message: object): void {
    if (!this.isClosed) this.nats.publish(subject, JSON.stringify(message));
  }

  /** The hub's acknowledgement proves nothing, and nor does its lateness. Only its refusal is news. */
  async sendFrame(subject: string, frame: Uint8Array): Promise<void> {
    try {
      await this.stream.publish(subject, frame);
    } catch (error) {
      if (error instanceof JetStreamApiError && error.code === STREAM_FULL)
        throw new Error("the hub is full; this is sent again until there is room");
      if (!(error instanceof TimeoutError) && !this.isClosed) throw error;
    }
  }

  /** Each subject has a consumer of its name. It goes on until the connection closes, which it does if that is lost. */
  async takeFrames(subject: string, take: (frame: Uint8Array) => void): Promise<void> {
    const messages = await (await this.stream.consumers.get(STREAM, subject)).consume({
      max_messages: 32,
      // Each renewal and each sign of life costs the hub, and our own heartbeat finds a break sooner.
      expires: 300_000,
      idle_heartbeat: 30_000,
      abort_on_missing_resource: true,
      callback: (message) => {
        message.ack();
        take(message.data);
      },
    });
    void messages.closed().then(() => this.close());
    void this.nats.closed().then(() => messages.stop());
  }

  close(): Promise<void> {
    return this.nats.close().catch(() => {});
  }
}
