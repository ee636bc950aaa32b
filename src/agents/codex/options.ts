// The conf's arguments, as Codex would read them.

export interface Option {
  /** Its long name, such as `--model`. A word that is not known here stands for itself. */
  name: string;
  value?: string;
  /** As the conf has them. */
  words: string[];
}

const BYPASS = "--dangerously-bypass-approvals-and-sandbox";
const LONG_NAMES: Record<string, string> = {
  "-a": "--ask-for-approval",
  "-c": "--config",
  "-m": "--model",
  "-p": "--profile",
  "-s": "--sandbox",
  "--yolo": BYPASS,
};
const WITH_VALUE = /^--(add-dir|ask-for-approval|config|disable|enable|model|profile|remote|sandbox)$/;
const FOR_SERVER = ["--config", "--enable", "--disable", "--strict-config"];
const PERMISSION_FLAGS = ["--ask-for-approval", "--sandbox", BYPASS];
const PERMISSION_KEY = /^(approval|sandbox_|default_permissions|permissions\b)/;
const FOR_REMOTE = [...FOR_SERVER, ...PERMISSION_FLAGS, "--model", "--no-alt-screen", "--search"];

export function optionsOf(args: string[]): Option[] {
  const [options, rest]: [Option[], string[]] = [[], [...args]];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, flag = word, joined] = /^(--[\w-]+(?==)|-\w)=?(.+)$/s.exec(word) ?? [];
    const name = LONG_NAMES[flag] ?? flag;
    const next = WITH_VALUE.test(name) && joined === undefined ? rest.splice(0, 1) : [];
    options.push({ name, value: joined ?? next[0], words: [word, ...next] });
  }
  return options;
}

export const wordsOf = (options: Option[]): string[] => options.flatMap(({ words }) => words);

export function valuesOf(options: Option[], wanted: string): string[] {
  return options.flatMap(({ name, value }) => (name === wanted && value !== undefined ? value : []));
}

export const isForServer = ({ name }: Option): boolean => FOR_SERVER.includes(name);

/** Whether it is known to keep its meaning when the TUI is attached to a server of our own. */
export const worksRemotely = ({ name }: Option): boolean => FOR_REMOTE.includes(name);

export function setsPermissions({ name, value = "" }: Option): boolean {
  return PERMISSION_FLAGS.includes(name) || (name === "--config" && PERMISSION_KEY.test(value));
}

export const bypassesSandbox = ({ name }: Option): boolean => name === BYPASS;
