import { fstatSync, writeSync } from "node:fs";
import { pause } from "./clock.ts";
import { errorCode } from "./failure.ts";

export const STDOUT = 1;
export const STDERR = 2;

/** Returns only once every byte is written. `process.stdout` cannot promise that, and is slow to set up. */
export function writeAll(fd: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      if (errorCode(error) !== "EAGAIN") throw error;
      pause(1);
    }
  }
}

/** True of /dev/null too, which does no harm, and spares loading node:tty. */
export function isTerminal(fd: number): boolean {
  return fstatSync(fd).isCharacterDevice();
}
