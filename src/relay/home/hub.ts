// One run of the hub: the server, its stream, and the home's connection to it.

import type { JetStreamManager } from "@nats-io/jetstream";
import { AckPolicy, DiscardPolicy, jetstreamManager, RetentionPolicy, StorageType } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { HOME } from "../../project/placement.ts";
import { Connection } from "../connection.ts";
import { STREAM, SUBJECTS } from "../wire.ts";
import type { HubSettings } from "./hub-files.ts";
import { readCertificate, writeNewKey } from "./hub-files.ts";
import { NatsServer, STREAM_BYTES } from "./nats-server.ts";

export interface HubListener {
  status(machine: string, bytes: Uint8Array): void;
  frame(machine: string, bytes: Uint8Array): void;
  ended(): void;
}

/** In memory, as senders keep each item until its receipt. Nothing waits there for long, and nothing is pushed out. */
const STREAM_SETTINGS = {
  name: STREAM,
  subjects: [SUBJECTS.up("*"), SUBJECTS.down("*")],
  retention: RetentionPolicy.Workqueue,
  storage: StorageType.Memory,
  discard: DiscardPolicy.New,
  max_bytes: STREAM_BYTES,
  max_age: nanos(30_000),
  max_msgs_per_subject: 64,
  discard_new_per_subject: true,
};

/** The server vouches for a subject, since each machine may send only on its own. */
const senderOf = (subject: string): string => subject.slice(subject.indexOf(".") + 1);

export class Hub {
  private readonly readers = new Set<string>();

  private constructor(
    readonly settings: HubSettings,
    private readonly server: NatsServer,
    readonly connection: Connection,
    private readonly manager: JetStreamManager,
    private readonly ownKey: string,
  ) {}

  static async start(root: string, settings: HubSettings, listener: HubListener): Promise<Hub> {
    const certificate = readCertificate(root);
    if (!certificate)
      throw new Error("its certificate is gone. Run swarmforge hub start, and invite each machine again");
    const key = writeNewKey(root, HOME);
    const server = new NatsServer(root, settings.program, settings.listen, new Map([[HOME, key]]), listener.ended);
    try {
      await server.ready();
      const address = settings.listen.replace(/^0\.0\.0\.0:/, "127.0.0.1:").replace(/^\[::\]:/, "[::1]:");
      const connection = await Connection.open({ address, certificate, machine: HOME, key });
      const hub = new Hub(settings, server, connection, await jetstreamManager(connection.nats), key);
      await hub.manager.streams.add(STREAM_SETTINGS);
      await hub.addReader(HOME, SUBJECTS.up("*"));
      await connection.takeFrames(HOME, (subject, frame) => listener.frame(senderOf(subject), frame));
      connection.nats.subscribe(SUBJECTS.status("*"), {
        callback: (error, message) => void (error || listener.status(senderOf(message.subject), message.data)),
      });
      void connection.nats.closed().then(listener.ended);
      return hub;
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  get isUp(): boolean {
    return !this.server.hasEnded && !this.connection.isClosed;
  }

  /** Lets in exactly these machines. */
  async admit(keys: Map<string, string>): Promise<void> {
    const unread = [...keys.keys()].filter((machine) => !this.readers.has(machine));
    await Promise.all(unread.map((machine) => this.addReader(machine, SUBJECTS.down(machine))));
    await this.server.reload(new Map([[HOME, this.ownKey], ...keys]));
  }

  async stop(): Promise<void> {
    await this.connection.close();
    await this.server.stop();
  }

  private async addReader(name: string, subject: string): Promise<void> {
    const settings = { durable_name: name, filter_subject: subject, ack_policy: AckPolicy.Explicit };
    await this.manager.consumers.add(STREAM, settings);
    this.readers.add(name);
  }
}
