// The real nats-server, as a child of the daemon. Its settings are those that version 2.9 knows.

import type { ChildProcess } from "node:child_process";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { HOME } from "../../project/placement.ts";
import { ROLE_LIMIT } from "../../protocol/formats/roles-tsv.ts";
import { eventually } from "../../system/clock.ts";
import { errorMessage } from "../../system/failure.ts";
import { PRIVATE, writeDurably } from "../../system/fs/durable.ts";
import { MIB } from "../../system/fs/read.ts";
import { homeUserOf } from "../connection.ts";
import { FRAME_BYTES } from "../outbound.ts";
import { keyFolder } from "../token.ts";
import { STREAM, SUBJECTS } from "../wire.ts";
import { CERTIFICATE_FILE, TLS_KEY_FILE } from "./hub-files.ts";

/** For each machine. */
export const STREAM_BYTES = 8 * MIB;
const CONFIG_FILE = "nats.conf";
const PATIENCE_MS = 20_000;

/** Its input closes when the daemon ends, by whatever signal, and then it is ended too. */
const WITH_OUR_LIFE = 'exec 3<&0; { read _ <&3; kill $$; } 2>/dev/null & exec "$@" 3<&- </dev/null';

const MACHINE_PERMISSIONS = {
  publish: {
    allow: [
      ...[SUBJECTS.up, SUBJECTS.status],
      ...["INFO", "MSG.NEXT"].map((request) => `$JS.API.CONSUMER.${request}.${STREAM}.${SUBJECTS.down}`),
      ...["$JS.ACK", "$JS.ACK.*.*"].map((form) => `${form}.${STREAM}.${SUBJECTS.down}.>`),
    ],
  },
  subscribe: { allow: [SUBJECTS.answer("*"), `${SUBJECTS.inbox("machine")}.>`] },
  allow_responses: { max: 1, expires: "5s" },
};

/**
 * Permissions alone would not keep machines apart: the server answers a request on whatever subject that names, its own
 * API's included. An account does. The home's own is there so that the server always has users, and so asks for a key.
 */
function accountsOf(homeKey: string, keys: Map<string, string>): object {
  const ofMachines = [...keys].map(([machine, password]) => {
    const users = [
      { user: machine, password, permissions: MACHINE_PERMISSIONS },
      { user: homeUserOf(machine), password: homeKey },
    ];
    return [`machine-${machine}`, { users, jetstream: { max_mem: 2 * STREAM_BYTES, max_file: 0 } }];
  });
  return { [HOME]: { users: [{ user: HOME, password: homeKey }] }, ...Object.fromEntries(ofMachines) };
}

function configText(listen: string, accounts: object): string {
  const config = {
    listen,
    max_payload: 2 * FRAME_BYTES,
    tls: { cert_file: CERTIFICATE_FILE, key_file: TLS_KEY_FILE, timeout: 10 },
    authorization: { timeout: 10 },
    accounts,
    jetstream: { store_dir: "store", max_memory_store: 4 * STREAM_BYTES * ROLE_LIMIT },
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
    private readonly homeKey: string,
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
    // Deno's `child.kill` closes the child's input, which would end the server.
    process.kill(this.child.pid as number, "SIGHUP");
    await this.until(() => this.said.reloaded > before, "did not take its new keys");
  }

  /** It keeps nothing that would be worth a clean stop. */
  async stop(): Promise<void> {
    if (!this.hasEnded) this.child.kill("SIGKILL");
    await eventually(() => this.hasEnded, PATIENCE_MS);
  }

  private configure(keys: Map<string, string>): void {
    writeDurably(
      `${keyFolder(this.root)}/${CONFIG_FILE}`,
      configText(this.listen, accountsOf(this.homeKey, keys)),
      PRIVATE,
    );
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
