// The real nats-server, as a child of the daemon. Its settings are those that version 2.9 knows.

import type { ChildProcess } from "node:child_process";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { HOME } from "../../project/placement.ts";
import { eventually } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import { PRIVATE, writeDurably } from "../../system/fs/durable.ts";
import { MIB } from "../../system/fs/read.ts";
import { FRAME_BYTES } from "../outbound.ts";
import { keyFolder } from "../token.ts";
import { STREAM, SUBJECTS } from "../wire.ts";
import { CERTIFICATE_FILE, TLS_KEY_FILE } from "./hub-files.ts";

export const STREAM_BYTES = 256 * MIB;
const CONFIG_FILE = "nats.conf";
const PATIENCE_MS = 20_000;

/** Its input closes when the daemon ends, by whatever signal, and then it is ended too. */
const WITH_OUR_LIFE = 'exec 3<&0; { read _ <&3; kill $$; } 2>/dev/null & exec "$@" 3<&- </dev/null';

function permissionsOf(machine: string): object {
  const own = `${STREAM}.${machine}`;
  const reading = [`$JS.API.CONSUMER.INFO.${own}`, `$JS.API.CONSUMER.MSG.NEXT.${own}`];
  const acknowledging = [`$JS.ACK.${own}.>`, `$JS.ACK.*.*.${own}.>`];
  return {
    publish: { allow: [SUBJECTS.up(machine), SUBJECTS.status(machine), ...reading, ...acknowledging] },
    subscribe: { allow: [SUBJECTS.answer(machine, "*"), `${SUBJECTS.inbox(machine)}.>`] },
    allow_responses: { max: 1, expires: "5s" },
  };
}

function configText(listen: string, keys: Map<string, string>): string {
  const users = [...keys].map(([user, password]) => ({
    user,
    password,
    permissions: user === HOME ? undefined : permissionsOf(user),
  }));
  const config = {
    listen,
    max_payload: 2 * FRAME_BYTES,
    tls: { cert_file: CERTIFICATE_FILE, key_file: TLS_KEY_FILE, timeout: 10 },
    authorization: { users, timeout: 10 },
    jetstream: { store_dir: "store", max_memory_store: 2 * STREAM_BYTES },
  };
  return JSON.stringify(config, null, 1);
}

export class NatsServer {
  private readonly child: ChildProcess;
  private readonly said = { ready: 0, reloaded: 0 };
  private complaint = "it gave no reason";
  hasEnded = false;

  constructor(
    private readonly root: string,
    program: string,
    private readonly listen: string,
    keys: Map<string, string>,
    onEnd: () => void,
  ) {
    this.configure(keys);
    this.child = spawn("/bin/sh", ["-c", WITH_OUR_LIFE, "sh", program, "-c", CONFIG_FILE], {
      cwd: keyFolder(root),
      env: {},
      stdio: ["pipe", "ignore", "pipe"],
      detached: true,
    });
    this.child.stdin?.on("error", () => {});
    const ended = (): void => {
      this.hasEnded = true;
      this.child.stdin?.end();
      onEnd();
    };
    this.child.on("error", (error) => {
      this.complaint = errorMessage(error);
      ended();
    });
    createInterface({ input: this.child.stderr as Readable })
      .on("line", (line) => this.hear(line))
      .on("close", ended);
  }

  ready(): Promise<void> {
    return this.until(() => this.said.ready > 0, "did not start");
  }

  /** Machines whose keys have gone are cut off, and the others notice nothing. */
  async reload(keys: Map<string, string>): Promise<void> {
    const before = this.said.reloaded;
    this.configure(keys);
    this.child.kill("SIGHUP");
    await this.until(() => this.said.reloaded > before, "did not take its new keys");
  }

  /** It keeps nothing that would be worth a clean stop. */
  async stop(): Promise<void> {
    if (!this.hasEnded) this.child.kill("SIGKILL");
    await eventually(() => this.hasEnded, PATIENCE_MS);
  }

  private configure(keys: Map<string, string>): void {
    writeDurably(`${keyFolder(this.root)}/${CONFIG_FILE}`, configText(this.listen, keys), PRIVATE);
  }

  private hear(line: string): void {
    if (/\[INF\] Server is ready$/.test(line)) this.said.ready++;
    else if (/\[INF\] Reloaded server configuration/.test(line)) this.said.reloaded++;
    else if (!/\[(INF|WRN|ERR)\]/.test(line)) this.complaint = line.replace(/^.*\[FTL\] /, "").slice(0, 300);
  }

  private async until(condition: () => boolean, failing: string): Promise<void> {
    await eventually(() => condition() || this.hasEnded, PATIENCE_MS);
    if (this.hasEnded || !condition()) throw new Error(`nats-server ${failing}: ${this.complaint}`);
  }
}
