// A token is all that a machine needs in order to join: where the hub is, how to know it, and a key.

import { z } from "zod";
import { launchFolder } from "../project/layout.ts";
import { sha256 } from "../system/digest.ts";
import { Failure } from "../system/failure.ts";
import { decoded, MACHINE_NAME } from "./wire.ts";

const PREFIX = "swarmforge1";

const contents = z.object({
  address: z.string().regex(/^\S+:\d+$/),
  certificate: z.string(),
  machine: z.string().regex(MACHINE_NAME),
  key: z.string(),
  objectFormat: z.enum(["sha1", "sha256"]),
});
export type Token = z.infer<typeof contents>;

const checksumOf = (body: string): string => sha256(body).slice(0, 8);

/** Names an invitation, and tells nothing of its key. */
export const inviteOf = (key: string): string => sha256(key).slice(0, 16);

/** Beside git's own files, so that no sandbox can write there, and no copy of `.swarmforge` has them. */
export const keyFolder = (root: string): string => `${launchFolder(root)}/keys`;

export const tokenPath = (root: string): string => `${keyFolder(root)}/token`;

export function renderToken(token: Token): string {
  const body = Buffer.from(JSON.stringify(token)).toString("base64url");
  return `${PREFIX}.${body}.${checksumOf(body)}`;
}

/** A mail or a terminal may have wrapped it. No message repeats any of it. */
export function parseToken(text: string): Token {
  const [prefix, body = "", checksum] = text.replace(/[\s"']/g, "").split(".");
  const token = checksum === checksumOf(body) && decoded(contents, Buffer.from(body, "base64url")).value;
  if (token && prefix === PREFIX) return token;
  const cause = prefix === PREFIX ? "The token is cut off or altered" : `That is no token: one begins with ${PREFIX}`;
  throw new Failure("refused", "bad-token", `${cause}. Copy all that swarmforge hub invite printed at home.`);
}
