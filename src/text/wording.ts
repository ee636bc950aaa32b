const CONTROL = /[\p{Cc}\u2028\u2029]/u;

export function hasControlCharacter(text: string): boolean {
  return CONTROL.test(text);
}

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line that a terminal can only display: controls and direction overrides are spelled out. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, escapeCharacter);
}

/** Like `oneLine`, keeping line ends and tabs. */
export function inert(text: string): string {
  return text.replace(/(?![\n\t]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escapeCharacter);
}

/** A user's value inside one of our messages. */
export function quoted(value: string): string {
  return `'${oneLine(value.length > 100 ? `${value.slice(0, 100).toWellFormed()}...` : value)}'`;
}

export function characterCount(text: string): number {
  return [...text.normalize()].length;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first `count` items, and how many more there are. */
export function firstFew(items: string[], count: number): string {
  return items.slice(0, count).join(", ") + (items.length > count ? ` and ${items.length - count} more` : "");
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** One word for `sh`, whatever it holds. */
export function shellWord(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Something wrong with a file that a person or an agent wrote. */
export interface Problem {
  line?: number;
  message: string;
}

export function describeProblem({ line, message }: Problem): string {
  return line === undefined ? message : `Line ${line}: ${message}`;
}

/** Names at the end of one of our commands, where one that begins with a dash must not be taken for a flag. */
export function operands(names: string[]): string {
  return shellLine(names.some((name) => name.startsWith("-")) ? ["--", ...names] : names);
}

export function shellLine(words: string[]): string {
  return words.map(shellWord).join(" ");
}
