import type { Caller } from "../project/discovery.ts";
import { writableFolders } from "../project/sandbox.ts";
import { bestEffort, errorCode, errorMessage, Failure } from "../system/failure.ts";
import { openAsWorker } from "./open.ts";

const ADVICE: Record<string, string> = {
  ENOENT: " Check that the path's folder exists.",
  EACCES: " Check who owns it, and its permissions.",
  ENOSPC: " Free some disk space, then run this again.",
};

function sandboxAdvice(caller: Caller): string {
  const { project, worker } = openAsWorker(caller);
  const folders = writableFolders(project, worker).map((folder) => `\n- ${folder}`);
  return `\nIf this runs in an agent's sandbox, ask the operator to start you with swarmforge up, or to let you write to:${folders.join("")}`;
}

/** Whatever a use case threw, as a failure that tells its reader what to do next. */
export function failureOf(error: unknown, caller: Caller | undefined): Failure {
  // A refusal may quote a user's text, which says nothing of a sandbox.
  if (error instanceof Failure && error.kind !== "environment") return error;
  if (
    caller &&
    errorCode(error) !== "no-links" &&
    /EROFS|EPERM|Read-only file system|Operation not permitted/.test(errorMessage(error))
  ) {
    const { kind, code, message, details } = failureOf(error, undefined);
    return new Failure(kind, code, message + (bestEffort(() => sandboxAdvice(caller)) ?? ""), details);
  }
  if (error instanceof Failure) return error;
  const code = errorCode(error) ?? "unexpected";
  return new Failure("environment", code, `swarmforge: ${errorMessage(error)}.${ADVICE[code] ?? ""}`);
}
