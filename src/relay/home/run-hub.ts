// `hub start` and `hub stop`. They record what is wanted, and wait for the daemon to make it so.

import type { AddressInfo } from "node:net";
import { createServer } from "node:net";
import { hostname } from "node:os";
import { detachDaemon } from "../../launch/daemon/detach.ts";
import type { Context } from "../../project/context.ts";
import { rootCheckout } from "../../project/context.ts";
import { statePath } from "../../project/layout.ts";
import { readPlacement } from "../../project/placement.ts";
import { readDaemonReport } from "../../store/daemon-state.ts";
import { isOurDaemonRunning } from "../../store/locks.ts";
import { shieldFromGit } from "../../store/shield.ts";
import { runChild } from "../../system/child.ts";
import { eventually } from "../../system/clock.ts";
import { Failure, usageError } from "../../system/failure.ts";
import { makeFolder, PRIVATE, removeDurably, writeDurably } from "../../system/fs/durable.ts";
import { gitFolderOf } from "../../system/git/layout.ts";
import { findProgram } from "../../system/programs.ts";
import { quoted } from "../../text/wording.ts";
import { refuseShallow } from "../packs.ts";
import { keyFolder } from "../token.ts";
import type { HubSettings } from "./hub-files.ts";
import {
  CERTIFICATE_FILE,
  readCertificate,
  readHubPlan,
  readHubSettings,
  TLS_KEY_FILE,
  writeHubSettings,
} from "./hub-files.ts";

const DAEMON_PATIENCE_MS = 30_000;
const GETTING =
  "On Debian or Ubuntu: apt-get install nats-server. On macOS: brew install nats-server. Or see https://nats.io/download/";

async function findServer({ project, env }: Context): Promise<string> {
  // Debian installs it in /usr/sbin, which only root's PATH has beside /usr/bin.
  const program = findProgram(
    "nats-server",
    { PATH: (env.PATH ?? "").replace(/(?<=^|:)\/usr\/bin(?=:|$)/, "$&:/usr/sbin") },
    project.root,
  );
  if (!program)
    throw new Failure(
      "environment",
      "no-nats-server",
      `The hub needs nats-server 2.9 or later, which is not on PATH. ${GETTING}`,
    );
  const { stdout } = await runChild(program, ["--version"], { env, deadlineMs: 10_000 });
  const [, major = "0", minor = "0"] = /v(\d+)\.(\d+)/.exec(stdout) ?? [];
  if (Number(major) * 1000 + Number(minor) >= 2009) return program;
  const message = `The hub needs nats-server 2.9 or later, and ${program} says ${quoted(stdout.trim())}. ${GETTING}`;
  throw new Failure("environment", "no-nats-server", message);
}

function addressOf(flag: string, typed: string): string {
  const [, host, port] = /^(\[[0-9a-f:.]+\]|[\w.-]+):(\d{1,5})$/i.exec(typed.trim()) ?? [];
  if (host && Number(port) >= 1 && Number(port) <= 65_535) return `${host}:${Number(port)}`;
  throw usageError(
    `--${flag} takes HOST:PORT, such as ${flag === "listen" ? "0.0.0.0" : "laptop.lan"}:4333; got ${quoted(typed)}.`,
  );
}

function freePort(): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer().on("error", reject);
    server.listen(0, "127.0.0.1", () => {
      const { port } = server.address() as AddressInfo;
      server.close(() => resolve(port));
    });
  });
}

/** Waits until a running daemon has acted on the hub's files. Gives why it could not. */
export async function awaitHub(root: string): Promise<string | undefined> {
  const { digest } = readHubPlan(root, readPlacement(root));
  const outcome = (): { problem?: string } | undefined => {
    const hub = readDaemonReport(root).relay?.hub;
    return hub?.settings === digest ? hub : undefined;
  };
  await eventually(() => !isOurDaemonRunning(root) || outcome() !== undefined, DAEMON_PATIENCE_MS);
  if (outcome() || !isOurDaemonRunning(root)) return outcome()?.problem;
  return "the daemon does not answer. It may be an older one: swarmforge stop && swarmforge daemon --detach";
}

/** An address that is not given stays as it was, since tokens name it. */
export async function startHub(context: Context, typed: { listen?: string; advertise?: string }): Promise<HubSettings> {
  const { root } = context.project;
  const former = readHubSettings(root);
  const given = typed.listen === undefined ? undefined : addressOf("listen", typed.listen);
  const listen = given ?? former?.listen ?? `127.0.0.1:${await freePort()}`;
  const usual =
    listen === former?.listen ? former.advertise : listen.replace(/^(0\.0\.0\.0|\[::\])(?=:\d+$)/, hostname());
  const advertise = typed.advertise === undefined ? usual : addressOf("advertise", typed.advertise);
  if (!gitFolderOf(root))
    throw new Failure("environment", "not-a-checkout", `The hub needs git, and ${root} is no repository.`);
  refuseShallow(rootCheckout(context));
  const settings = { isOn: true, listen, advertise, program: await findServer(context), at: Date.now() };
  if (!readCertificate(root)) {
    const { certificate, key } = await (await import("./certificate.ts")).makeCertificate();
    writeDurably(`${keyFolder(root)}/${TLS_KEY_FILE}`, key, PRIVATE);
    writeDurably(`${keyFolder(root)}/${CERTIFICATE_FILE}`, certificate, PRIVATE);
  }
  makeFolder(statePath(root, "relay"));
  shieldFromGit(context.project);
  writeHubSettings(root, settings);
  if (!isOurDaemonRunning(root)) await detachDaemon(context);
  const problem = await awaitHub(root);
  if (!problem) return settings;
  if (former) writeHubSettings(root, { ...former, at: Date.now() });
  else removeDurably(statePath(root, "hub"));
  const message = `The hub did not start on ${listen}: ${problem}\nTo choose another address, add: --listen HOST:PORT`;
  throw new Failure("environment", "hub-not-started", message);
}

/** False if it was not on. The machines keep their workers, and wait. */
export async function stopHub({ project: { root } }: Context): Promise<boolean> {
  const settings = readHubSettings(root);
  if (!settings?.isOn) return false;
  writeHubSettings(root, { ...settings, isOn: false });
  const problem = await awaitHub(root);
  if (problem) throw new Failure("environment", "hub-not-stopped", `The hub may still run: ${problem}`);
  return true;
}
