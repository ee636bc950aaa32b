/** Blocks the thread. Only for code under a lock, where nothing else may run, or for less than a timer can measure. */
export function pause(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Milliseconds on a clock that is never set back. */
export function uptime(): number {
  return performance.now();
}

/** Resolves to whether `condition` came true in time. */
export async function eventually(condition: () => boolean, withinMs: number): Promise<boolean> {
  const deadline = uptime() + withinMs;
  for (let delay = 1; !condition(); delay = Math.min(delay * 1.5, 20)) {
    if (uptime() >= deadline) return false;
    await sleep(delay);
  }
  return true;
}
