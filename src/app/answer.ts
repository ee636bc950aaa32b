/** A use case's result, as words and as JSON. Only the form that is asked for is built. */
export interface Answer {
  text: () => string | string[];
  json: () => object;
  notices?: string[];
}

/** Hands an answer to whoever asked. Once it has returned, or resolved, the answer counts as shown. */
export type Tell = (answer: Answer) => void | Promise<void>;
