import { Failure } from "../system/failure.ts";

/** Upstream's refusals: a token line, then one line for each offender. */
export function stateFailure(token: string, text: string, paths: string[], advice?: string): Failure {
  const lines = [`${token}: ${text}`, ...paths.map((path) => `- ${path}`), ...(advice ? [advice] : [])];
  return new Failure("refused", token, lines.join("\n"), { paths });
}
