// What the operator has asked of the hub, and its keys. The daemon makes the server agree with these.

import { randomBytes } from "node:crypto";
import { statePath } from "../../project/layout.ts";
import type { Placement } from "../../project/placement.ts";
import { sha256 } from "../../system/digest.ts";
import { bestEffort, Failure } from "../../system/failure.ts";
import { PRIVATE, writeDurably } from "../../system/fs/durable.ts";
import { readText } from "../../system/fs/read.ts";
import { keyFolder } from "../token.ts";

const FORMAT = 1;

export interface HubSettings {
  isOn: boolean;
  listen: string;
  advertise: string;
  program: string;
  /** Tells one `hub start` from the next. */
  at: number;
}

export function readHubSettings(root: string): HubSettings | undefined {
  const path = statePath(root, "hub");
  const text = readText(path);
  const stored = text === undefined ? undefined : bestEffort(() => JSON.parse(text));
  if (text === undefined || stored?.format === FORMAT) return stored;
  const message = `${path} is damaged, or is of a later version. Delete it, and run: swarmforge hub start`;
  throw new Failure("environment", "unreadable-file", message);
}

export function writeHubSettings(root: string, settings: HubSettings): void {
  writeDurably(statePath(root, "hub"), `${JSON.stringify({ ...settings, format: FORMAT })}\n`);
}

export const CERTIFICATE_FILE = "hub.crt";
export const TLS_KEY_FILE = "hub.tls";

export const keyPath = (root: string, machine: string): string => `${keyFolder(root)}/${machine}.key`;

export const readCertificate = (root: string): string | undefined => readText(`${keyFolder(root)}/${CERTIFICATE_FILE}`);

export function writeNewKey(root: string, machine: string): string {
  const key = randomBytes(32).toString("hex");
  writeDurably(keyPath(root, machine), key, PRIVATE);
  return key;
}

export interface HubPlan {
  settings: HubSettings | undefined;
  /** By machine. */
  keys: Map<string, string>;
  /** The daemon reports it once the hub is so. */
  digest: string;
}

export function readHubPlan(root: string, { machines = [] }: Placement): HubPlan {
  const settings = readHubSettings(root);
  const keys = new Map<string, string>();
  for (const { name } of machines) {
    const key = readText(keyPath(root, name));
    if (key) keys.set(name, key);
  }
  return { settings, keys, digest: sha256(JSON.stringify([settings, [...keys]])).slice(0, 16) };
}
