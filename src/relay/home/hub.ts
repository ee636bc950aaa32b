// One run of the hub: the server, and in it a room for each machine.

import type { JetStreamManager } from "@nats-io/jetstream";
import { AckPolicy, DiscardPolicy, jetstreamManager, RetentionPolicy, StorageType } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { HOME } from "../../project/placement.ts";
import type { Access } from "../connection.ts";
import { Connection } from "../connection.ts";
import { STREAM, SUBJECTS } from "../wire.ts";
import type { HubSettings } from "./hub-files.ts";
import { readCertificate, writeNewKey } from "./hub-files.ts";
import { NatsServer, STREAM_BYTES } from "./nats-server.ts";

/** In memory, as senders keep each item until its receipt. Nothing waits there for long, and nothing is pushed out. */
const STREAM_SETTINGS = {
  name: STREAM,
  subjects: [SUBJECTS.up, SUBJECTS.down],
  retention: RetentionPolicy.Workqueue,
  storage: StorageType.Memory,
  discard: DiscardPolicy.New,
  max_bytes: STREAM_BYTES,
  max_age: nanos(30_000),
};

export interface RoomListener {
  status(room: Room, bytes: Uint8Array): void;
  frame(bytes: Uint8Array): void;
  closed(): void;
}

/** One machine's account, with its stream and the home's connection. */
export class Room {
  private constructor(
    readonly connection: Connection,
    private readonly manager: JetStreamManager,
  ) {}

  static async open(access: Access, listener: RoomListener): Promise<Room> {
    const connection = await Connection.open(access);
    try {
      const room = new Room(connection, await jetstreamManager(connection.nats, { checkAPI: false }));
      await room.manager.streams.delete(STREAM).catch(() => {});
      await room.manager.streams.add(STREAM_SETTINGS);
      await room.renew(SUBJECTS.up);
      // The answer to the request after it shows that the hub has this, so no greeting is lost once the room is open.
      connection.nats.subscribe(SUBJECTS.status, {
        callback: (error, message) => void (error || listener.status(room, message.data)),
      });
      await connection.takeFrames(SUBJECTS.up, listener.frame);
      void connection.nats.closed().then(listener.closed);
      return room;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  /** A connection that has broken without closing would otherwise go on getting its share of the frames. */
  async renew(subject: string): Promise<void> {
    await this.manager.consumers.delete(STREAM, subject).catch(() => {});
    await this.manager.consumers.add(STREAM, {
      durable_name: subject,
      filter_subject: subject,
      ack_policy: AckPolicy.Explicit,
    });
  }
}

export class Hub {
  private constructor(
    readonly settings: HubSettings,
    readonly server: NatsServer,
    private readonly access: Omit<Access, "machine">,
  ) {}

  static async start(root: string, settings: HubSettings, keys: Map<string, string>, onEnd: () => void): Promise<Hub> {
    const certificate = readCertificate(root);
    if (!certificate)
      throw new Error("its certificate is gone. Run swarmforge hub start, and invite each machine again");
    const key = writeNewKey(root, HOME);
    const server = new NatsServer(root, settings.program, settings.listen, key, keys, onEnd);
    await server.ready().catch((error) => server.stop().then(() => Promise.reject(error)));
    const address = settings.listen.replace(/^0\.0\.0\.0:/, "127.0.0.1:").replace(/^\[::\]:/, "[::1]:");
    return new Hub(settings, server, { address, certificate, key, isHome: true });
  }

  openRoom(machine: string, listener: RoomListener): Promise<Room> {
    return Room.open({ ...this.access, machine }, listener);
  }
}
