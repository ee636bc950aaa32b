/** `usage` and `environment`: the command could not do its job. `refused`: the input or the queue's state forbids it. */
export type FailureKind = "usage" | "environment" | "refused";

/** An expected failure, whose message tells its reader what to do next. */
export class Failure extends Error {
  constructor(
    readonly kind: FailureKind,
    readonly code: string,
    message: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

export function usageError(message: string): Failure {
  return new Failure("usage", "usage", message);
}

export function errorCode(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Runs `action`, giving undefined where its path does not exist. */
export function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    const code = errorCode(error);
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw error;
  }
}

/** For hints and clean-ups, whose failure must not hide or undo the real result. */
export function bestEffort<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
