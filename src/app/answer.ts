/** A use case's result, as words and as JSON. Only the form that is asked for is built. */
export interface Answer {
  text: () => string | string[];
  json: () => object;
  notices?: string[];
}

/** A line for a value that there may not be. */
export function optionalLine(token: string, value: string | undefined): string[] {
  return value === undefined ? [] : [`${token}: ${value}`];
}

/** Hands an answer to whoever asked. Once it has returned, or resolved, the answer counts as shown. */
export type Tell = (answer: Answer) => void | Promise<void>;
