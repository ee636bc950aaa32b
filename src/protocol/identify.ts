// What the ID that a person types means.

import { isCommitHash } from "./fields.ts";
import { parseSubmitId, stemOf } from "./names.ts";

/** A file, or a hop, by all that it can be called. */
export interface Identifiable {
  id: string;
  /** Its file's name. */
  name: string;
  task?: string;
  keys: string[];
  commit?: string;
}

interface Query {
  text: string;
  lower: string;
  /** Without any folder or extension. */
  stem: string;
}

const READINGS = {
  whole: ({ id, name, task }, { text, stem }) =>
    id === stem || stemOf(name) === stem || task === text || parseSubmitId(id)?.sequence === text,
  idOrName: ({ id, name }, { stem }) => id === stem || stemOf(name) === stem,
  taskOrKey: ({ task, keys }, { text }) => task === text || keys.includes(text),
  taskInAnyCase: ({ task }, { lower }) => task?.toLowerCase() === lower,
  commit: ({ commit }, { lower }) =>
    commit !== undefined && isCommitHash(lower) && (commit.startsWith(lower) || lower.startsWith(commit)),
  part: ({ id, name }, { stem }) => stem !== "" && (id.includes(stem) || stemOf(name).includes(stem)),
} satisfies Record<string, (item: Identifiable, query: Query) => boolean>;

type Reading = keyof typeof READINGS;

/** The readings that each use tries, in order. A change takes no part of a word: 27 is in many a date. */
const USES = {
  change: ["whole"],
  trace: ["taskOrKey", "idOrName", "taskInAnyCase", "commit", "part"],
} satisfies Record<string, Reading[]>;

/** The items that the first reading to find any finds. */
export function identify<T extends Identifiable>(
  typed: string,
  items: T[],
  use: keyof typeof USES,
): { found: T[]; reading?: Reading } {
  const text = typed.trim();
  const query = { text, lower: text.toLowerCase(), stem: stemOf(text.slice(text.lastIndexOf("/") + 1)) };
  for (const reading of USES[use]) {
    const found = items.filter((item) => READINGS[reading](item, query));
    if (found.length > 0) return { found, reading };
  }
  return { found: [] };
}
