// All that passes between machines. Items travel in frames through a JetStream stream. Receipts, and all else that only
// says how things stand now, are plain messages, repeated until they no longer hold.

import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import type { Config } from "../protocol/formats/config-json.ts";
import type { Task } from "../protocol/tasks/task.ts";
import { AGENT_STATES } from "../protocol/wake.ts";
import { bestEffort } from "../system/failure.ts";
import { MIB } from "../system/fs/read.ts";
import { oneLine } from "../text/wording.ts";

/** Both ends must have the same. */
export const VERSION: string = manifest.version;
export const STREAM = "MAIL";

/** Each machine has an account of its own on the hub, which only the home shares. So these are the same for all. */
export const SUBJECTS = {
  up: "up",
  down: "down",
  status: "status",
  /** A run is one connection of the machine. */
  answer: (run: string): string => `answer.${run}`,
  inbox: (user: string): string => `_INBOX_${user}`,
};

/** News goes at once. Heartbeats only find a line that broke in silence, and are most of what an idle home costs. */
export const HEARTBEAT_MS = 15_000;
/** A peer that has missed two heartbeats is sent nothing more. */
export const SILENCE_MS = 2 * HEARTBEAT_MS + 2000;
/** An item without its commits. */
export const ENVELOPE_LIMIT = 32 * MIB;

/** An item's commits, unless `maxBundleMiB` says otherwise. */
export const BUNDLE_LIMIT_MIB = 1024;

export const MACHINE_NAME = /^[a-z0-9][a-z0-9_-]{0,31}$/;
const count = z.int().nonnegative();
const word = z.string().regex(/^[\w-]{0,64}$/);
const workerName = z.string().regex(/^[\w@.-]{1,100}$/);
const hash = z.string().regex(/^[0-9a-f]{7,64}$/);
const fullHash = z.string().regex(/^(?:[0-9a-f]{40}|[0-9a-f]{64})$/);
const branch = z.string().regex(/^[^-\s]\S*$/);
const sentence = z.string().max(4000);
export const fileName = z
  .string()
  .max(255)
  .regex(/^(?!\.\.?$)[^/\p{Cc}]+$/u, "no plain file name");
const file = z.object({ name: fileName, text: z.string() });
const trusted = <T>(): z.ZodType<T> => z.custom<T>((value) => typeof value === "object" && value !== null);

/** The answer to an item that could not take effect: the one with that `seq`, which had a worker's `files` if it could be read. */
const refusal = z.object({
  kind: z.literal("refusal"),
  reason: sentence,
  worker: workerName.optional(),
  files: z.array(fileName).max(256).optional(),
  seq: count,
});

/** The files of one `submit`. */
const mail = z.object({
  kind: z.literal("mail"),
  worker: workerName,
  claim: count.optional(),
  files: z.array(file).min(1).max(256),
});

const done = z.object({
  kind: z.literal("done"),
  worker: workerName,
  claim: count,
  edition: count,
  /** Only these are completed, as by the return of one task of a batch. */
  files: z.array(fileName).max(100_000).optional(),
  /** The work is gone without having been completed. */
  isLost: z.boolean().optional(),
  /** Commits that it has made and not sent. */
  stint: z
    .object({ commit: hash, builtOn: z.array(hash).max(10_000).optional(), isShared: z.literal(true).optional() })
    .optional(),
});

const setup = z.object({
  kind: z.literal("setup"),
  table: z.string(),
  workers: z.array(workerName),
  config: trusted<Config>(),
  files: z.array(z.object({ path: z.array(fileName), text: z.string(), isExecutable: z.boolean() })),
  start: z.object({ branch, head: fullHash, tips: z.array(z.object({ branch, commit: fullHash })) }).optional(),
});

const work = z.object({
  kind: z.literal("work"),
  worker: workerName,
  claim: count,
  edition: count,
  /** The home's clock. */
  at: count,
  batch: fileName.optional(),
  files: z.array(file).min(1),
  news: z.array(z.string()),
  commits: z.array(hash),
  records: z.array(trusted<Task>()),
  cards: z.array(
    z.object({
      card: z.object({
        name: z.string(),
        lane: z.string(),
        created: z.string(),
        updated: z.string(),
        id: z.string(),
        audits: count,
      }),
      text: z.string().optional(),
    }),
  ),
});

const drop = z.object({ kind: z.literal("drop"), claim: count, isHandedOn: z.boolean() });

export const fromMachine = z.discriminatedUnion("kind", [mail, done, refusal]);
export const fromHome = z.discriminatedUnion("kind", [setup, work, drop, refusal]);
export type FromMachine = z.infer<typeof fromMachine>;
export type FromHome = z.infer<typeof fromHome>;
export type ItemOf<Kind> = Extract<FromMachine | FromHome, { kind: Kind }>;

/** A parcel is this, as JSON, and then a pack of git objects. */
export const envelope = z.object({
  item: z.unknown(),
  /** Those of the item's commits that the sender has. */
  commits: z.array(fullHash).max(10_000),
  /** The pack counts on commits that the receiver has not just said that it has. */
  isGuess: z.boolean(),
  /** Why no pack follows. */
  problem: sentence.optional(),
});
export type Envelope = z.infer<typeof envelope>;

/** The first line of a frame. The rest is the parcel's bytes from `offset` on. */
export const frameHead = z.object({
  run: word,
  seq: count,
  id: word,
  parcel: word,
  offset: count,
  envelopeSize: count,
  size: count,
});
export type FrameHead = z.infer<typeof frameHead>;

export const progress = z.object({
  /** The receipt for all items up to this one. */
  received: z.object({ seq: count, id: word }),
  arriving: z.object({ parcel: word, offset: count, isLacking: z.boolean().optional() }).optional(),
  /** The commits that a pack can count on. */
  has: z.array(fullHash).max(1000).optional(),
});
export type Progress = z.infer<typeof progress>;

/** Every version must be able to read this much. */
export const greeting = z.object({ version: z.string().max(100), run: word.min(8) });

/** The stalls of a machine that the home shows as its own. */
export const SHARED_STALLS = [
  ...["agent-missing", "agent-limited", "agent-busy", "wake-put-off", "claim-stuck", "work-stalled", "tmux-missing"],
  ...["merge-conflict", "forwarded-not-completed", "work-unseen", "mailbox-lost", "machine-trouble"],
  "several-in-process",
] as const;

export const machineStatus = z.object({
  ...greeting.shape,
  ...progress.shape,
  workers: z
    .array(
      z.object({
        name: workerName,
        state: z.enum(AGENT_STATES),
        isAway: z.boolean(),
        wantsWork: z.boolean(),
      }),
    )
    .max(256),
  stalls: z
    .array(
      z.object({
        code: z.enum(SHARED_STALLS),
        worker: workerName.optional(),
        message: sentence,
        fix: sentence,
        idle: z.boolean().optional(),
        passing: z.boolean().optional(),
      }),
    )
    .max(20),
  /** How long its oldest item has had no receipt. */
  waitedMs: count.optional(),
  /** Its daemon is stopping. */
  isLeaving: z.boolean().optional(),
});
export type MachineStatus = z.infer<typeof machineStatus>;

/** Every version must be able to read the first form. */
export const homeAnswer = z.union([
  z.object({ refusal: z.object({ code: word, message: sentence, fix: sentence }) }),
  progress,
]);
export type HomeAnswer = z.infer<typeof homeAnswer>;
export type TurnedAway = Extract<HomeAnswer, { refusal: unknown }>["refusal"];

export type Checked<T> = { value: T; fault?: undefined } | { value?: undefined; fault: string };

export function checked<T>(schema: z.ZodType<T>, value: unknown): Checked<T> {
  const { data, error } = schema.safeParse(value);
  if (!error) return { value: data };
  const { path = [], message } = error.issues[0] ?? {};
  return { fault: oneLine(`it is malformed at '${path.join(".")}': ${message}`.slice(0, 300)) };
}

export function decoded<T>(schema: z.ZodType<T>, bytes: Uint8Array): Checked<T> {
  return checked(
    schema,
    bestEffort(() => JSON.parse(new TextDecoder().decode(bytes))),
  );
}
