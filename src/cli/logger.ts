import { type ConsolaInstance, createConsola } from "consola";

/** For people, on stderr, so that stdout carries results only. A terminal that has been closed is no error. */
export function createLogger(): ConsolaInstance {
  process.stderr.on("error", () => {});
  return createConsola({
    level: 3,
    stdout: process.stderr,
    stderr: process.stderr,
    throttle: 0,
    formatOptions: { date: false },
  });
}
