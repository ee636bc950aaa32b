import { errorCode, errorMessage, Failure } from "../system/failure.ts";

const ADVICE: Record<string, string> = {
  ENOENT: " Check that the path's folder exists.",
  EACCES: " Check who owns it, and its permissions.",
  ENOSPC: " Free some disk space, then run this again.",
};

/** Whatever a use case threw, as a failure that tells its reader what to do next. */
export function failureOf(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const code = errorCode(error) ?? "unexpected";
  return new Failure("environment", code, `swarmforge: ${errorMessage(error)}.${ADVICE[code] ?? ""}`);
}
