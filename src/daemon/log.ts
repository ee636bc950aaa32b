import { appendFileSync, renameSync } from "node:fs";
import { statePath } from "../project/layout.ts";
import { instant } from "../protocol/time.ts";
import { bestEffort } from "../system/failure.ts";
import { PRIVATE } from "../system/fs/durable.ts";
import { MIB, statOf } from "../system/fs/read.ts";
import { oneLine } from "../text/wording.ts";

/** The log and its one predecessor together stay near twice this. */
const ROTATE_BYTES = 4 * MIB;

export type Echo = (event: string, details: string) => void;

/** Upstream's `<instant> <event> <details>` lines. A log that cannot be written never stops the mail. */
export class DaemonLog {
  private readonly standing = new Map<string, string>();
  private pending = "";
  /** Called after each write to the file. */
  afterFlush: () => void = () => {};

  constructor(
    private readonly root: string,
    private readonly echo?: Echo,
  ) {}

  /** Written when the current task ends, so that a burst costs one write. */
  write(event: string, details: string = ""): void {
    if (this.pending === "") queueMicrotask(() => this.flush());
    this.pending += `${instant(Date.now())} ${`${event} ${oneLine(details.slice(0, 2000))}`.trim()}\n`;
    this.echo?.(event, details);
  }

  /** Logs a lasting trouble with `subject` only when it begins or changes. */
  trouble(event: string, subject: string, reason: string): void {
    // Temporary names differ on every attempt, though the trouble is the same.
    const steady = reason.replace(/\.swarmforge-\w+-\d+\.tmp/g, "*.tmp");
    if (this.standing.get(subject) !== steady) this.write(event, `${subject} ${steady}`);
    this.standing.set(subject, steady);
  }

  resolved(subject: string): void {
    this.standing.delete(subject);
  }

  get isUntroubled(): boolean {
    return this.standing.size === 0;
  }

  troubles(): Record<string, string> {
    return Object.fromEntries(this.standing);
  }

  flush(): void {
    const [text, path] = [this.pending, statePath(this.root, "log")];
    this.pending = "";
    if (text === "") return;
    bestEffort(() => {
      if ((statOf(path)?.size ?? 0) >= ROTATE_BYTES) renameSync(path, statePath(this.root, "oldLog"));
      appendFileSync(path, text, { mode: PRIVATE });
    });
    this.afterFlush();
  }
}
