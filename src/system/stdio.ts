import { fstatSync, writeSync } from "node:fs";
import { pause } from "./clock.ts";
import { errorCode } from "./failure.ts";

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

/** Whoever started us may have left a standard stream non-blocking. */
export function whenReady(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") throw error;
      pause(1);
    }
  }
}

/** Returns only once every byte is written. `process.stdout` cannot promise that, and is slow to set up. */
export function writeAll(fd: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length;) written += whenReady(() => writeSync(fd, bytes, written));
}

/** True of /dev/null too, which does no harm, and spares loading node:tty. */
export function isTerminal(fd: number): boolean {
  return fstatSync(fd).isCharacterDevice();
}
